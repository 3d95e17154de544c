"""Cloud Storage for the tests: `gcp-storage-emulator`, behind a front that does what it does not.

The front checks tokens, pages, honours `generation`, inflates as Google does, and fails on request.
"""

import gzip
import itertools
import json
import logging
from contextlib import contextmanager
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from gcp_storage_emulator.server import create_server

from network import Request, Response, free_port, send, serving

BUCKET = "garden.appspot.com"
TOKENS = "firebaseStorageDownloadTokens"


def link(name, token):
    host = "https://firebasestorage.googleapis.com"
    return f"{host}/v0/b/{BUCKET}/o/{quote(name, safe='')}?alt=media&token={token}"


class Storage:
    def __init__(self, emulator):
        self.emulator, self.url = emulator, None
        self.accepts = lambda token: token == "owner"
        self.page_sizes, self.downloads = itertools.cycle([2, 0, 3]), []
        # Given a download's name and the reply to it, it may give another.
        self.edit_download = lambda name, reply: reply
        self.fault = lambda request: None

    def put(self, name, content, tokens=None, metadata=None, **fields):
        form, kind = "media", "application/octet-stream"
        if not content:
            # The emulator takes no empty body.
            form, kind = "multipart", "multipart/related; boundary=b"
            parts = [f"application/json\r\n\r\n{json.dumps({'name': name})}", "text/plain\r\n\r\n"]
            content = ("".join(f"--b\r\nContent-Type: {it}\r\n" for it in parts) + "--b--").encode()
        upload = f"/upload/storage/v1/b/{BUCKET}/o?uploadType={form}&name={quote(name, safe='')}"
        assert (
            send(self.emulator, Request("POST", upload, {"content-type": kind}, content)).status
            == 200
        )
        self.change(name, metadata=(metadata or {}) | ({TOKENS: tokens} if tokens else {}), **fields)

    def change(self, name, **fields):
        self.call("PATCH", name, json.dumps(fields).encode())

    def delete(self, name):
        self.call("DELETE", name)

    def call(self, method, name, body=b""):
        target = f"/storage/v1/b/{BUCKET}/o/{quote(name, safe='')}"
        reply = send(
            self.emulator, Request(method, target, {"content-type": "application/json"}, body)
        )
        assert reply.status < 300 or method == "GET", reply
        return json.loads(reply.body) if reply.status == 200 and reply.body else None

    def answer(self, request):
        if not self.accepts(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return Response(401, {})
        if status := self.fault(request):
            return Response(status, {"retry-after": "0"})
        url = urlsplit(request.target)
        query = dict(parse_qsl(url.query))
        if query.get("alt") == "media":
            return self.download(request, unquote(url.path.rpartition("/o/")[2]), query)
        reply = send(self.emulator, request)
        if not url.path.endswith("/o") or reply.status != 200:
            return reply
        items = sorted(json.loads(reply.body).get("items", []), key=lambda it: it["name"])
        _, after = json.loads(query.get("pageToken", '[0, ""]'))
        rest = [item for item in items if item["name"] > after]
        page = {"items": sent} if (sent := rest[: next(self.page_sizes)]) else {}
        if len(sent) < len(rest):
            page["nextPageToken"] = json.dumps([next(NUMBERS), sent[-1]["name"] if sent else after])
        return Response(200, {}, json.dumps(page).encode())

    def download(self, request, name, query):
        self.downloads.append((name, request.headers.get("range")))
        stored = self.call("GET", name)
        if not stored or str(stored["generation"]) != query["generation"]:
            return Response(404, {})
        reply = send(self.emulator, request)
        if stored.get("contentEncoding") == "gzip":
            if "gzip" in request.headers.get("accept-encoding", ""):
                reply.headers["content-encoding"] = "gzip"
            else:
                reply = Response(200, {}, gzip.decompress(reply.body))
        return self.edit_download(name, reply)


NUMBERS = itertools.count()


@contextmanager
def serving_storage():
    logging.getLogger("gcp_storage_emulator").setLevel(logging.CRITICAL)
    port = free_port()
    storage = Storage(f"http://127.0.0.1:{port}")
    emulator = create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET)
    with emulator, serving(storage.answer) as storage.url:
        yield storage
