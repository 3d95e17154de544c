"""Batches, pinned schemas, IAM callers and push."""

import json
import time

from aws.template import FUNCTIONS
from stack import SOCKET_URL

from .scene import REX, TOM

PETS = {"types": {"pets": {"name": "String", "age": "Int"}}}


def write_batch(scene):
    assert scene.reply()["results"] == [REX | {"age": 4}, {"key": "score", "value": 8}]
    assert scene.records() == [REX | {"age": 4}, TOM]


def get_schema(scene):
    scene.owner.pin_schema()
    assert scene.reply("owner") == PETS


def pin_schema(scene):
    assert scene.reply("owner") == scene.owner.get_schema() != PETS
    assert scene.owner.send("create_record", table_name="pets", record_json='{"a": 1}').status == 400


def unpin_schema(scene):
    scene.owner.pin_schema()
    assert scene.reply("owner") is True and scene.owner.get_schema() is None


def graphql_iam(scene):
    scene.owner.set_access(graphql="group:iam")
    assert scene.reply() == {"data": {"pets": {"records": [TOM]}}}
    assert scene.owner.send("graphql_iam", query="{ _sdl }").status == 403


def get_socket_url(scene):
    assert scene.reply() == {"url": f"{SOCKET_URL}?channel=demo"}


def socket_event(scene, kind, **message):
    """Invokes the socket function, as the gateway would for the example's connection."""
    context = {
        "eventType": kind,
        "connectionId": "example=",
        "requestId": "example",
        "requestTimeEpoch": int(time.time() * 1000),
        "identity": {},
    }
    event = {
        "requestContext": context,
        "queryStringParameters": {"channel": "demo"},
        "body": json.dumps(message),
    }
    assert scene.stack.runtime.invoke(FUNCTIONS["socket"], json.dumps(event).encode()) == {
        "statusCode": 200
    }


def socket(scene):
    protocol = {"Sec-WebSocket-Protocol": "graphql-transport-ws"}
    assert scene.result() == {"statusCode": 200, "headers": protocol}
    socket_event(scene, "MESSAGE", type="connection_init")
    socket_event(scene, "MESSAGE", type="nonsense")
    assert scene.stack.iam.sockets == {"example=": [{"type": "connection_ack"}, "closed"]}
    socket_event(scene, "DISCONNECT")


def push(scene):
    socket_event(scene, "CONNECT")
    socket_event(scene, "MESSAGE", type="connection_init")
    socket_event(scene, "MESSAGE", type="subscribe", id="1", payload={"table_name": "pets"})
    scene.owner.delete_record(table_name="pets", record_id=2)
    assert scene.result() is None
    _, told = scene.stack.iam.sockets["example="]
    assert told["payload"]["changes"] == [{"type": "delete", "record": {"id": 2}}]
