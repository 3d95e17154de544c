"""`datablock migrate files`, and the links to what it has copied."""

import gzip
import json
import random
import threading
from urllib.parse import quote, unquote, urlsplit

import pytest
from amazon import granted, resources
from commands import Copying

from network import Request, Response, send
from storage import BUCKET, TOKENS
from support import datablock, serving

LARGE = random.Random(1).randbytes(17 * 1024 * 1024)
ODD_NAME = "photos/a b+c&d%2F#?é 🌹.png"


@pytest.fixture
def s3(aws):
    client = aws.client("s3")
    client.create_bucket(Bucket="files")
    return client


@pytest.fixture
def files(storage, aws, s3, tmp_path):
    env = aws.env() | {"STORAGE_EMULATOR_HOST": storage.url}
    return Copying(["files", f"gs://{BUCKET}", "--to", "s3://files"], env, tmp_path)


def contents(s3):
    keys = [it["Key"] for it in s3.list_objects_v2(Bucket="files").get("Contents", [])]
    assert "Uploads" not in s3.list_multipart_uploads(Bucket="files")
    return {key: s3.get_object(Bucket="files", Key=key)["Body"].read() for key in keys}


def fill(storage, count):
    stored = {f"f{number}": b"file %d" % number for number in range(count)}
    for name, content in stored.items():
        storage.put(name, content)
    return stored


def test_files_arrive_whole_with_their_headers(storage, files, s3):
    stored = {
        ODD_NAME: b"png",
        "empty": b"",
        "large": LARGE,
        "page.html": gzip.compress(b"<p>" * 99),
    }
    storage.put("empty", b"")
    storage.put("large", LARGE, contentType="video/mp4")
    storage.put("page.html", stored["page.html"], contentType="text/html", contentEncoding="gzip")
    metadata = {"Owner": "Zoë", "not a header": "x", "long": "y" * 3_000, "download-tokens": "mine"}
    headers = {
        "contentType": "image/png",
        "cacheControl": "max-age=9",
        "contentDisposition": "inline",
    }
    storage.put(ODD_NAME, b"png", "the-token", metadata, **headers)
    files.run("--dry-run", copied=4)
    assert contents(s3) == {}

    report = files.run(copied=4)
    assert contents(s3) == stored
    head = {name: s3.head_object(Bucket="files", Key=name) for name in stored}
    assert (head["large"]["ContentType"], head["page.html"]["ContentEncoding"]) == (
        "video/mp4",
        "gzip",
    )
    assert [head[ODD_NAME][it[0].upper() + it[1:]] for it in headers] == list(headers.values())
    assert head[ODD_NAME]["Metadata"]["owner"] == "Zo%C3%AB"
    assert "the-token" not in str(head) + str(report) and "mine" not in str(head)
    [note] = report["notes"]
    assert all(f'"{name}"' in note["problem"] for name in list(metadata)[1:])

    storage.downloads.clear()
    files.run(unchanged=4)
    assert storage.downloads == []


def test_it_deletes_only_when_asked_and_only_its_own_copies(storage, files, s3):
    stored = fill(storage, 5)
    s3.put_object(Bucket="files", Key="new", Body=b"the app's")
    files.run(copied=5)
    s3.put_object(Bucket="files", Key="f0", Body=b"the app's")
    for name in "f0", "f1":
        storage.put(name, b"changed")
    storage.delete("f2")
    files.run(copied=1, unchanged=2, changed_here=1, orphaned=1)
    stored |= {"new": b"the app's", "f0": b"the app's", "f1": b"changed"}
    assert contents(s3) == stored

    files.run("--delete", "--dry-run", unchanged=3, changed_here=1, deleted=1)
    files.run("--delete", unchanged=3, changed_here=1, deleted=1)
    for name in "f0", "f1", "f3":
        storage.delete(name)
    assert "2 of the 3 copies" in files.attempt("--delete").stderr
    files.run("--delete", "--confirm-loss", unchanged=1, deleted=2)
    assert set(contents(s3)) == {"new", "f0", "f4"}


def test_throttling_broken_downloads_and_an_expired_token_lose_nothing(
    storage, files, s3, aws, tmp_path
):
    stored = fill(storage, 6) | {"large": LARGE}
    storage.put("large", LARGE)
    (token := tmp_path / "token").write_text("first")
    storage.accepts = lambda sent: sent == token.read_text()
    faults, slow_downs = [429, None, 503, None, None, 429, None], [1, 2]
    storage.fault = lambda _: faults and faults.pop(0)
    slow_down = Response(503, {}, b"<Error><Code>SlowDown</Code></Error>")
    aws.fault = lambda actions, _: (
        actions == {"s3:PutObject"} and slow_downs and slow_downs.pop() and slow_down
    )

    def cut(name, reply):
        if name == "large" and len(reply.body) > 5_000_000:
            (renewed := tmp_path / "renewed").write_text("second")
            renewed.replace(token)
            reply.cut_at = 5_000_000
        return reply

    storage.edit_download = cut
    files.run("--token-file", token, copied=7)
    assert contents(s3) == stored
    assert [at for name, at in storage.downloads if name == "large"][1:] == [
        f"bytes={it}000000-" for it in (5, 10, 15)
    ]


def test_a_damaged_file_never_shows_and_one_that_changes_meanwhile_is_copied_as_it_ends(
    storage, files, s3
):
    stored = fill(storage, 4)
    storage.put("large", LARGE)

    def change_first(request):
        name = urlsplit(request.target).path.rpartition("/o/")[2]
        if name in changes and "alt=media" in request.target:
            changes.pop(name)()

    changes = {"f1": lambda: storage.put("f1", b"newer"), "f2": lambda: storage.delete("f2")}
    storage.fault = change_first
    storage.edit_download = lambda name, it: (
        Response(200, {}, it.body[::-1]) if name in ("f0", "large") else it
    )
    report = files.run(copied=2, left_out=2)
    assert all("checksum" in note["problem"] for note in report["notes"])
    assert contents(s3) == {"f1": b"newer", "f3": stored["f3"]}


@pytest.mark.parametrize("puts", [1, 4, 8])
def test_killed_at_any_point_the_next_run_ends_the_same(storage, files, s3, aws, puts):
    stored = fill(storage, 5) | {"a large one": LARGE}
    storage.put("a large one", LARGE)
    killed = threading.Event()

    def hold(*_):
        if aws.calls["operator"].count("s3:PutObject") > puts and not killed.is_set():
            killed.wait()
            return Response(500, {})

    aws.fault = hold
    with files.start() as run:
        run.until(lambda: aws.calls["operator"].count("s3:PutObject") > puts)
    killed.set()
    assert files.attempt().returncode == 0
    assert contents(s3) == stored


def test_a_schedule_asks_for_an_unchanged_copy_only_once(storage, files, s3, aws):
    fill(storage, 3)
    with files.start("--every", "20ms") as schedule:
        schedule.says("3 unchanged", times=3)
        assert aws.calls["operator"].count("s3:GetObject") == 3
        storage.put("f0", b"changed")
        schedule.says("1 copied")
    assert contents(s3)["f0"] == b"changed"


def test_a_mistaken_command_names_the_cause_and_is_not_listed(files, tmp_path):
    for source, destination, cause in [
        (BUCKET, "s3://files", "must be gs://BUCKET"),
        ("gs://absent", "s3://files", "Cannot list gs://absent"),
        (f"gs://{BUCKET}", "s3://absent", "Cannot list s3://absent"),
    ]:
        assert (
            cause
            in Copying(["files", source, "--to", destination], files.env, tmp_path).attempt().stderr
        )
    assert "Nothing has been migrated" in datablock("migrate", "status", cwd=tmp_path).stdout


@pytest.fixture(params=["serve", "lambda"])
def get(request, aws, s3, tmp_path):
    """Asks for a link's path and query."""
    if request.param == "serve":
        with serving(tmp_path / "data", "--files", "s3://files", env=aws.env()) as server:
            yield lambda target: send(server.url, Request("GET", target, {}))
        return
    function = resources("infra/downloads", Bucket="files")["Download"]

    def get(target):
        path, _, query = target.partition("?")
        name = {"name": unquote(path.partition("/o/")[2])} if "/o/" in path else {}
        event = {
            "version": "2.0",
            "rawPath": unquote(path),
            "rawQueryString": query,
            "headers": {"host": "files.example"},
        }
        context = {
            "stage": "$default",
            "timeEpoch": 0,
            "http": {"method": "GET", "path": unquote(path)},
        }
        reply = invoke(
            event | {"requestContext": context, "pathParameters": {"bucket": BUCKET} | name}
        )
        return Response(reply["statusCode"], reply["headers"], reply.get("body", "").encode())

    with aws.function(function, tmp_path / "download.log") as invoke:
        yield get
    assert set(aws.calls["download"]) <= granted(function)


def test_a_link_opens_its_file_only_with_one_of_its_tokens(storage, files, get, aws):
    def opened(name, token):
        replies = [
            get(f"/v0/b/{BUCKET}/o{before}{quote(name, safe='')}{after}alt=media&token={token}")
            for before, after in [("/", "?"), ("?name=", "&")]
        ]
        assert replies[0].status == replies[1].status
        assert replies[0].headers["access-control-allow-origin"] == "*"
        if replies[0].status != 302:
            return replies[0].status, json.loads(replies[0].body)["error"]["message"]
        [body] = {
            send(aws.url, Request("GET", it.headers["location"].removeprefix(aws.url), {})).body
            for it in replies
        }
        return body

    storage.put(ODD_NAME, b"png", "one,two")
    storage.put("private", b"secret")
    files.run(copied=2)
    assert opened(ODD_NAME, "one") == opened(ODD_NAME, "two") == b"png"
    refusal = (403, "Permission denied.")
    for name, token in [
        (ODD_NAME, "one,two"),
        (ODD_NAME, ""),
        ("private", ""),
        ("private", "one"),
        ("absent", "one"),
    ]:
        assert opened(name, token) == refusal

    storage.change(ODD_NAME, metadata={TOKENS: "two"})
    files.run(copied=1, unchanged=1)
    assert (opened(ODD_NAME, "one"), opened(ODD_NAME, "two")) == (refusal, b"png")
