"""Runs the `datablock` command, and calls its server, for the tests that need a real process."""

import gzip
import json
import os
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("DATABLOCK_BINARY", ROOT / "target/debug/datablock"))
SECRET = "a secret that only the tests ever use"
ENV = {
    **os.environ,
    "DATABLOCK_SECRET": SECRET,
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    **{f"{it}_EMULATOR_HOST": "127.0.0.1:0" for it in ("FIRESTORE", "SECRET_MANAGER", "STORAGE")},
}
JSON_IN_A_STRING = {"value", "record_json", "tables_json", "key_values_json", "library_manifest"}


def lacking(what):
    """Skips a suite for a user, and fails it in CI."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def samples():
    """The folder of real datasets, which cannot be kept in the repository."""
    folder = os.environ.get("DATABLOCK_SAMPLES")
    return Path(folder) if folder else pytest.skip("needs real datasets in DATABLOCK_SAMPLES")


def datablock(*args, check=True, env=ENV, **options):
    command = [BINARY, *map(str, args)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


class Server:
    def __init__(self, process, data, env):
        self.process, self.data, self.env = process, data, env
        self.welcome = ""
        for line in process.stdout:
            self.welcome += line
            if line.startswith("API:") or "--table" in process.args:
                break
        assert self.welcome, "the server did not start"
        self.url = re.search(r"http://\S+", self.welcome)[0]
        self.tokens = {}
        paths = self.send("GET", "/openapi.json")[1]["paths"]
        self.routes = {
            operation["operationId"]: (method.upper(), path, "requestBody" in operation)
            for path, methods in paths.items()
            for method, operation in methods.items()
        }

    def token(self, role, channel="demo"):
        if (role, channel) not in self.tokens:
            args = ["token", "--role", role, "--channel", channel, "--data", self.data]
            self.tokens[role, channel] = datablock(*args, env=self.env).stdout.strip()
        return self.tokens[role, channel]

    def send(self, method, path, body=None, token=None):
        """Gives the status, and the body as JSON if it is that and otherwise as text."""
        headers = {"Accept-Encoding": "gzip"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        request = urllib.request.Request(self.url + path, body, headers, method=method)
        try:
            reply = urllib.request.urlopen(request, timeout=120)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            content = reply.read()
        if reply.headers["Content-Encoding"] == "gzip":
            content = gzip.decompress(content)
        is_json = reply.headers["Content-Type"] == "application/json"
        return reply.status, json.loads(content) if is_json else content.decode()

    def call(self, route, channel="demo", role="owner", **params):
        """Calls a route by name, and gives the reply, which must be a success."""
        method, path, has_body = self.routes[route]
        path, body = path.replace("{channel_id}", channel), None
        if has_body:
            sent = {k: json.dumps(v) if k in JSON_IN_A_STRING else v for k, v in params.items()}
            body = json.dumps(sent).encode()
        else:
            sent = {k: v if isinstance(v, str) else json.dumps(v) for k, v in params.items()}
            path += "?" + urllib.parse.urlencode(sent)
        status, reply = self.send(method, path, body, self.token(role, channel))
        assert status == 200, f"{route}: {status} {reply}"
        return reply


@contextmanager
def serving(data, *args, env=ENV, limits=":", table=None, port=0):
    """A `datablock serve` on a free port. Its log is beside its data folder.

    `limits` are shell commands, such as `ulimit`, to run in its process first.
    """
    shell = ["bash", "-c", f'{limits}; exec "$@"', "-"]
    store = ["--table", table] if table else ["--data", data]
    command = [*shell, BINARY, "serve", "--port", str(port), *store, *args]
    with (
        open(f"{data}.log", "a") as log,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            yield Server(process, data, env)
        finally:
            process.kill()
