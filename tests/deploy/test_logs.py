"""What a real function prints, which is what CloudWatch keeps."""

import json
from dataclasses import replace

import pytest
from aws.template import dynamodb
from stack import deployed

from network import Response, serving


@pytest.fixture
def stack(database, tmp_path):
    with deployed(database, tmp_path, per_minute=3) as stack:
        yield stack


def lines(stack):
    """The emulator's own lines are not JSON."""
    text = stack.log.read_text().splitlines()
    return [json.loads(line) for line in text if line.startswith("{")]


def metrics(line):
    (directive,) = line["_aws"]["CloudWatchMetrics"]
    assert directive["Namespace"] == "Datablock/test"
    return {metric["Name"]: line[metric["Name"]] for metric in directive["Metrics"]}


def test_a_request_leaves_one_line_with_no_channel_token_or_data(stack):
    owner = stack.new_project()
    owner.create_record(table_name="private table", record_json='{"private column": "private"}')
    refusal = owner.send("read_records", table_name="private diary")
    assert b"private diary" in refusal.body
    replace(owner, token="private token").send("get_key_values")

    registered, created, refused, stranger = lines(stack)
    assert (created["route"], created["status"]) == ("create_record", 200)
    assert created["ms"] > 0 and created["project"] == registered["project"]
    assert metrics(created).keys() == {"read_units", "write_units"}
    assert min(metrics(created).values()) > 0
    assert refused["request_id"] == json.loads(refusal.body)["request_id"] != ""
    assert (refused["error"], stranger["error"]) == ("TABLE_NOT_FOUND", "UNAUTHORIZED")
    for confidential in ("private", owner.channel, owner.token):
        assert confidential not in stack.log.read_text()


def test_the_rate_limit_holds_across_processes_and_is_counted(stack):
    owner = stack.new_project()
    reads = ["get_key_values", "get_table_names", "project_has_data", "get_undo_points"]
    assert [owner.send(name).status for name in reads] == [200] * 4
    # Unless the minute turns meanwhile, the first of these is refused.
    assert any(owner.send("get_key_value", key="k").status == 429 for _ in range(5))
    assert metrics(lines(stack)[-1])["rate_limited"] == 1


def test_a_failure_keeps_its_cause_for_the_log_and_feeds_the_alarm(stack):
    owner = stack.new_project()
    dynamodb(stack.database).delete_table(TableName=stack.values["DATABLOCK_TABLE"])
    reply = owner.send("get_key_values")
    line = lines(stack)[-1]
    assert (reply.status, metrics(line)["failed"]) == (500, 1)
    assert line["cause"] not in reply.body.decode()


def test_a_database_that_keeps_failing_leaves_its_cause(stack):
    owner = stack.new_project()
    failure = {"__type": "InternalServerError", "message": "Out of order"}
    with serving(lambda _: Response(500, {}, json.dumps(failure).encode())) as stack.iam.database:
        assert owner.send("get_key_values").status == 503
    assert "Out of order" in lines(stack)[-1]["cause"]
