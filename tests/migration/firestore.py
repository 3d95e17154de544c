"""Firestore: the emulator `hidane`, behind a front that does what an emulator does not.

The front checks tokens, counts billed reads, partitions, and misbehaves when it is asked to.
"""

import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import unquote, urlsplit

import grpc
from google.cloud.firestore_v1.types import ListenRequest, ListenResponse

from network import Request, Response, send, serving
from support import BINARY

DATABASE = "projects/garden/databases/(default)"
ROOT = f"{DATABASE}/documents"
OWNER = {"authorization": "Bearer owner"}
LISTEN = "/google.firestore.v1.Firestore/Listen"


class Typed(dict):
    """A value that is sent as it is written."""


def typed(value):
    match value:
        case Typed():
            return value
        case None:
            return {"nullValue": None}
        case bool():
            return {"booleanValue": value}
        case int():
            return {"integerValue": str(value)}
        case float():
            return {"doubleValue": value}
        case str():
            return {"stringValue": value}
        case list():
            return {"arrayValue": {"values": [typed(item) for item in value]}}
    return {"mapValue": {"fields": {name: typed(item) for name, item in value.items()}}}


def error(status, message="A fault that the test asked for."):
    body = json.dumps([{"error": {"code": status, "message": message}}]).encode()
    return Response(status, {"retry-after": "0"}, body)


class Firestore:
    def __init__(self):
        self.emulator = self.address = self.host = self.url = None
        self.accepts = lambda token: token == "ya29.token"
        self.queries, self.targets, self.billed_reads = [], [], 0
        # Given a query's number and its body, it may answer in the emulator's place.
        self.fault = lambda number, query: None
        # These may change a query on its way, a page that was read, and a listener's messages.
        self.edit_query = self.edit_page = lambda it: it
        self.edit_stream = lambda targets, messages, context: messages
        self.partitions, self.speaks_grpc = None, True
        self.lock = threading.Lock()

    def start_emulator(self):
        """It starts empty, and knows no earlier token."""
        self.stop_emulator()
        command = [BINARY.parent / "examples/firestore"]
        self.emulator = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.emulator.stdout.readline().strip()

    def stop_emulator(self):
        if self.emulator:
            self.emulator.kill()
            self.emulator.communicate()

    def write(self, documents):
        """Sets each path to its fields, or with None deletes it."""
        writes = [
            {"delete": f"{ROOT}/{path}"}
            if fields is None
            else {"update": {"name": f"{ROOT}/{path}"} | typed(fields)["mapValue"]}
            for path, fields in documents.items()
        ]
        for start in range(0, len(writes), 500):
            reply = self.call("commit", {"writes": writes[start : start + 500]})
        return reply["commitTime"]

    def set(self, path, fields):
        return self.write({path: fields})

    def delete(self, path):
        self.write({path: None})

    def call(self, method, body):
        request = Request("POST", f"/v1/{ROOT}:{method}", OWNER, json.dumps(body).encode())
        reply = send(f"http://{self.address}", request)
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    def answer(self, request):
        root, _, method = unquote(request.target).removeprefix("/v1/").partition(":")
        if not self.accepts(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return error(401, "Request had invalid authentication credentials.")
        if root != ROOT:
            return error(404, "The database does not exist.")
        body = json.loads(request.body)
        if method == "runQuery":
            return self.query(body)
        if method == "partitionQuery" and self.partitions is None:
            return error(501, "Not implemented.")
        self.bill(1)
        reply = self.partition(body) if method == "partitionQuery" else self.call(method, body)
        return Response(200, {}, json.dumps(reply).encode())

    def query(self, body):
        with self.lock:
            number = len(self.queries)
            self.queries.append(body)
        if fault := self.fault(number, body):
            return error(fault) if isinstance(fault, int) else fault
        page = self.call("runQuery", self.edit_query(body))
        self.bill(max(1, sum("document" in reply for reply in page)))
        page = self.edit_page(page)
        return page if isinstance(page, Response) else Response(200, {}, json.dumps(page).encode())

    def partition(self, body):
        """One point a page, and out of order, as the reference allows."""
        [group] = body["structuredQuery"]["from"]
        assert group["allDescendants"] and int(body["partitionCount"]) > 0
        points = [path for path in self.partitions if path.split("/")[-2] == group["collectionId"]]
        at = int(body.get("pageToken", 0))
        page = [{"values": [{"referenceValue": f"{ROOT}/{it}"}]} for it in points[at : at + 1]]
        return {"partitions": page} | ({"nextPageToken": str(at + 1)} if page else {})

    def listen(self, requests, context):
        metadata = dict(context.invocation_metadata())
        assert metadata["google-cloud-resource-prefix"] == DATABASE
        if not self.accepts(metadata.get("authorization", "").removeprefix("Bearer ")):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "The token has expired.")
        targets = []

        def passed_on():
            with suppress(grpc.RpcError):
                for request in requests:
                    targets.append(request.add_target)
                    self.targets.append(request.add_target)
                    self.bill(1)
                    yield request

        with grpc.insecure_channel(self.address) as channel:
            listen = channel.stream_stream(
                LISTEN, ListenRequest.serialize, ListenResponse.deserialize
            )
            messages = listen(passed_on(), metadata=list(OWNER.items()))
            context.add_callback(messages.cancel)
            with suppress(grpc.RpcError):
                for message in self.edit_stream(targets, messages, context):
                    self.bill("document_change" in message)
                    yield message

    def bill(self, reads):
        with self.lock:
            self.billed_reads += reads


def pipe(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def one_port(choose):
    """Passes each connection to the port that `choose` gives for its first bytes."""

    def relay(client):
        with client, suppress(OSError):
            address = ("127.0.0.1", choose(client.recv(3, socket.MSG_PEEK)))
            with socket.create_connection(address) as server:
                for end in client, server:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=pipe, args=[client, server], daemon=True).start()
                pipe(server, client)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def serving_firestore():
    database = Firestore()
    with ExitStack() as stack:
        stack.callback(database.stop_emulator)
        database.start_emulator()
        rest = urlsplit(stack.enter_context(serving(database.answer))).port
        listen = grpc.stream_stream_rpc_method_handler(
            database.listen, ListenRequest.deserialize, ListenResponse.serialize
        )
        service = grpc.method_handlers_generic_handler(LISTEN.split("/")[1], {"Listen": listen})
        server = grpc.server(ThreadPoolExecutor(8), [service])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        stack.callback(server.stop, None)
        choose = lambda start: port if start == b"PRI" and database.speaks_grpc else rest  # noqa: E731
        database.host = stack.enter_context(one_port(choose))
        database.url = f"http://{database.host}/v1/{ROOT}"
        yield database
