"""An AWS account on `moto`, which notes each caller's calls, and the optional stacks' templates."""

import io
import json
import logging
import queue
import re
import subprocess
import threading
import urllib.request
from collections import defaultdict
from contextlib import contextmanager
from urllib.parse import parse_qs

import boto3
from cfnlint.decode import cfn_yaml
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from network import Response, serving
from support import BINARY, ENV, ROOT

TABLE = "datablock"
ABSENT = object()


def resources(stack, **values):
    """A template's resources, with these values for its parameters and for what it refers to."""
    template = cfn_yaml.load(ROOT / stack / "template.yaml")
    defaults = {
        name: it["Default"] for name, it in template["Parameters"].items() if "Default" in it
    }
    values = defaults | values | {"AWS::NoValue": ABSENT}

    def resolve(node):
        match node:
            case {"Ref": name}:
                return values.get(name, name)
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{(.+?)\}", lambda it: str(values.get(it[1], it[1])), text)
            case {"Fn::If": [condition, yes, no]}:
                return resolve(yes if resolve(template["Conditions"][condition]) else no)
            case {"Fn::Not": [condition]}:
                return not resolve(condition)
            case {"Fn::Equals": [left, right]}:
                return resolve(left) == resolve(right)
            case dict():
                return {
                    key: it for key, value in node.items() if (it := resolve(value)) is not ABSENT
                }
            case list():
                return [it for value in node if (it := resolve(value)) is not ABSENT]
            case str():
                # The loader's own strings carry their place in the file.
                return "".join(node)
        return node

    return resolve(template["Resources"])


def granted(node):
    """Every action that a statement in some resources names."""
    match node:
        case {"Effect": "Allow", "Action": list(actions)}:
            return set(actions)
        case dict() | list():
            return set().union(*map(granted, node.values() if isinstance(node, dict) else node))
    return set()


def needed(service, environ, body):
    """The IAM actions that a call takes."""
    if service == "s3":
        query = parse_qs(environ["QUERY_STRING"], keep_blank_values=True)
        listing = "ListBucketMultipartUploads" if "uploads" in query else "ListBucket"
        action = {
            "HEAD": "GetObject",
            "GET": listing if {"uploads", "list-type"} & set(query) else "GetObject",
            "DELETE": "AbortMultipartUpload" if "uploadId" in query else "DeleteObject",
        }
        return {f"s3:{action.get(environ['REQUEST_METHOD'], 'PutObject')}"}
    operation = environ["HTTP_X_AMZ_TARGET"].partition(".")[2]
    if operation == "TransactWriteItems":
        kinds = {kind for item in json.loads(body)["TransactItems"] for kind in item}
        return {f"dynamodb:{kind}Item" for kind in kinds}
    return {f"{service}:{operation}"}


class Aws:
    def __init__(self):
        self.moto, self.url = DomainDispatcherApplication(create_backend_app), None
        # By the caller's access key.
        self.calls = defaultdict(list)
        # Given a call's actions and its body, it may answer in moto's place.
        self.fault = lambda actions, body: None
        self.lock = threading.Lock()

    def __call__(self, environ, start_response):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        environ["wsgi.input"] = io.BytesIO(body)
        signed = re.search(
            r"Credential=(\w+)/\d+/[\w-]+/([\w-]+)", environ.get("HTTP_AUTHORIZATION", "")
        )
        if signed and signed[1] != "test":
            self.calls[signed[1]] += (actions := needed(signed[2], environ, body))
            if reply := self.fault(actions, body):
                start_response(f"{reply.status} Reply", list(reply.headers.items()))
                return [reply.body]
        # Moto's transactions hold no lock of their own.
        with self.lock:
            return list(self.moto(environ, start_response))

    def client(self, service):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        return boto3.client(service, "us-east-1", endpoint_url=self.url, **keys)

    def env(self, caller="operator"):
        return ENV | {"AWS_ENDPOINT_URL": self.url, "AWS_ACCESS_KEY_ID": caller}

    def create_table(self):
        table = resources(".")["Table"]["Properties"]
        schema = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")
        self.client("dynamodb").create_table(TableName=TABLE, **{it: table[it] for it in schema})

    @contextmanager
    def function(self, resource, log):
        """Runs a template's function behind Lambda's runtime API, and yields a way to invoke it."""
        events, results = queue.Queue(), queue.Queue()

        def runtime_api(request):
            if request.method == "POST":
                results.put(json.loads(request.body))
                return Response(202, {})
            headers = {
                "lambda-runtime-aws-request-id": "1",
                "lambda-runtime-deadline-ms": str(2**42),
            }
            return Response(200, headers, json.dumps(events.get()).encode())

        def invoke(event):
            events.put(event)
            return results.get(timeout=120)

        name = resource["Metadata"]["BuildProperties"]["Binary"]
        with serving(runtime_api) as url, open(log, "a") as out:
            env = self.env(name) | resource["Properties"]["Environment"]["Variables"]
            env |= {"AWS_LAMBDA_RUNTIME_API": url.removeprefix("http://")}
            env |= {f"AWS_LAMBDA_FUNCTION_{it}": "1" for it in ("NAME", "MEMORY_SIZE", "VERSION")}
            with subprocess.Popen(
                [BINARY.with_name(name)], env=env, stdout=out, stderr=out
            ) as process:
                try:
                    yield invoke
                finally:
                    process.kill()
                    events.put(None)


@contextmanager
def serving_aws():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    aws = Aws()
    server = make_server("127.0.0.1", 0, aws, threaded=True)
    aws.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        urllib.request.urlopen(f"{aws.url}/moto-api/reset", b"").close()
        yield aws
    finally:
        server.shutdown()
