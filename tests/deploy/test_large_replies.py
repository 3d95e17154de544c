"""Replies over 6 MB, from the built binaries through S3."""

import base64
import json
import random
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from aws.s3 import BUCKET, guarded, refusal, running_moto
from aws.template import FUNCTIONS, RESOURCES
from stack import deployed

from network import Request, send

REDIRECTING = {"export_csv", "get_column", "get_key_values", "read_records"}
# A role's keys come with such a token, whose characters must survive the query.
SESSION_TOKEN = "session/token+of=a role"
# Escaping doubles a backslash twice, so 800 of these pass the limit.
CELL = "\\" * 2000
RECORDS = [{"id": id, "text": CELL} for id in range(1, 801)]


@pytest.fixture(scope="module")
def moto():
    with running_moto() as url:
        yield url


@pytest.fixture
def s3(moto):
    with guarded(moto) as s3:
        yield s3


@pytest.fixture
def stack(database, s3, tmp_path, monkeypatch):
    for name in REDIRECTING:
        monkeypatch.setitem(FUNCTIONS[name].variables, "AWS_SESSION_TOKEN", SESSION_TOKEN)
    with deployed(database, tmp_path, s3=s3.url) as stack:
        yield stack
    assert stack.iam.refused() == {}


@pytest.fixture
def owner(stack):
    owner = stack.new_project()
    for _ in range(2):
        owner.import_nested(tables={"t": [{"text": CELL}] * 400})
    return owner


def get(owner, route, encoding="identity", headers=None, **params):
    """As a script would, with a library that follows the redirect."""
    headers = {
        "Authorization": f"Bearer {owner.token}",
        "Accept-Encoding": encoding,
        **(headers or {}),
    }
    with requests.Session() as session:
        session.trust_env = False
        url = f"{owner.url}/datablock_storage/{owner.channel}/{route}"
        reply = session.get(url, params=params, headers=headers)
    assert [step.status_code for step in reply.history] == [303]
    return reply


def last_line(stack):
    return json.loads([line for line in stack.log.read_text().splitlines() if line[:1] == "{"][-1])


def test_only_the_redirecting_functions_may_use_s3_or_hold_its_code(build):
    grants = {("s3:GetObject", "ReplyBucket.Arn/*"), ("s3:PutObject", "ReplyBucket.Arn/*")}
    for name, function in FUNCTIONS.items():
        on_s3 = {grant for grant in function.grants if grant[0].startswith("s3:")}
        assert on_s3 == (grants if name in REDIRECTING else set()), name
        assert (b"S3 refused an upload" in function.binary.read_bytes()) == bool(on_s3), name


def test_the_bucket_is_private_encrypted_and_emptied():
    bucket = RESOURCES["ReplyBucket"]["Properties"]
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert bucket["BucketEncryption"] and "VersioningConfiguration" not in bucket
    assert bucket["LifecycleConfiguration"]["Rules"] == [
        {"Status": "Enabled", "ExpirationInDays": 1}
    ]
    (rule,) = RESOURCES["ReplyBucketPolicy"]["Properties"]["PolicyDocument"]["Statement"]
    assert (rule["Effect"], rule["Condition"]) == (
        "Deny",
        {"Bool": {"aws:SecureTransport": "false"}},
    )


def test_a_table_that_does_not_compress_comes_whole_in_each_form(stack):
    owner, chance = stack.new_project(), random.Random(1)
    cells = ["x" + base64.b64encode(chance.randbytes(3000)).decode() for _ in range(1700)]
    for half in cells[:850], cells[850:]:
        owner.import_nested(tables={"é": [{"text": cell} for cell in half]})

    records = get(owner, "read_records", "gzip", table_name="é")
    assert records.json() == [{"id": id, "text": cell} for id, cell in enumerate(cells, 1)]
    assert records.headers["Content-Type"] == "application/json"
    assert records.headers["Content-Encoding"] == "gzip"
    assert last_line(stack)["bytes"] == int(records.headers["Content-Length"])
    assert get(owner, "get_column", "gzip", table_name="é", column_name="text").json() == cells
    file = get(owner, "export_csv", "gzip", table_name="é")
    assert file.text.splitlines() == ["id,text", *(f"{n},{c}" for n, c in enumerate(cells, 1))]
    assert file.headers["Content-Disposition"].endswith("filename*=UTF-8''%C3%A9%2Ecsv")


def test_keys_come_whole_and_are_uploaded_once(stack, s3):
    owner, pairs = stack.new_project(), {str(key): CELL for key in range(800)}
    for start in range(0, 800, 200):
        some = dict(list(pairs.items())[start : start + 200])
        owner.populate_key_values(key_values_json=json.dumps(some))
    for _ in range(2):
        reply = get(owner, "get_key_values")
        assert reply.json() == pairs and "Content-Encoding" not in reply.headers
    assert len(s3.uploads) == 1


def test_a_link_is_short_lived_private_and_not_logged(stack, owner, s3):
    redirect = owner.send("read_records", table_name="t")
    assert (redirect.status, redirect.headers["cache-control"]) == (303, "no-store")
    link = urlsplit(redirect.headers["location"])
    params = dict(parse_qsl(link.query))
    assert (params["X-Amz-Expires"], params["X-Amz-Security-Token"]) == ("60", SESSION_TOKEN)
    assert owner.channel not in link.geturl()

    def status(method, query):
        return send(s3.url, Request(method, f"{link.path}?{query}", {})).status

    assert status("GET", link.query) == 200
    assert status("GET", link.query.replace("Expires=60", "Expires=600")) == 403
    assert status("GET", "") == status("PUT", link.query) == 403
    for confidential in link.path.removeprefix(f"/{BUCKET}/"), params["X-Amz-Signature"]:
        assert confidential not in stack.log.read_text()


def test_a_page_with_no_origin_may_follow_the_link_with_its_own_headers(owner, s3):
    link = owner.send("read_records", table_name="t").headers["location"]
    asked = {
        "origin": "null",
        "access-control-request-method": "GET",
        "access-control-request-headers": "x-csrf-token",
    }
    allowed = send(s3.url, Request("OPTIONS", link.removeprefix(s3.url), asked)).headers
    assert allowed["access-control-allow-origin"] in ("*", "null")
    assert allowed["access-control-allow-headers"] in ("*", "x-csrf-token")


def test_a_poll_of_an_unchanged_table_moves_no_records(owner, s3):
    held = {"If-None-Match": get(owner, "read_records", table_name="t").headers["ETag"]}
    assert get(owner, "read_records", headers=held, table_name="t").status_code == 304
    assert len(s3.uploads) == 1
    added = owner.create_record(table_name="t", record_json='{"text": "new"}')
    assert get(owner, "read_records", headers=held, table_name="t").json() == [*RECORDS, added]


def test_a_failed_upload_is_repeated(owner, s3):
    s3.upload_failures = [refusal(503, "SlowDown"), refusal(400, "RequestTimeout")]
    assert get(owner, "read_records", table_name="t").json() == RECORDS
    assert len(s3.uploads) == 3


def test_an_upload_that_keeps_failing_ends_as_busy(owner, s3):
    s3.upload_failures = [refusal(500, "InternalError")] * 100
    reply = owner.send("read_records", table_name="t")
    assert (reply.status, json.loads(reply.body)["type"]) == (503, "BUSY")


def test_a_refused_upload_is_logged_without_what_s3_quotes(stack, owner, s3):
    s3.upload_failures = [refusal(403, "InvalidToken", f"<Token-0>{SESSION_TOKEN}</Token-0>")]
    assert owner.send("read_records", table_name="t").status == 500
    assert last_line(stack)["cause"] == "S3 refused an upload: 403 Forbidden, InvalidToken"
    assert len(s3.uploads) == 1
