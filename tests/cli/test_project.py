"""`datablock project` and `datablock rollout`, beside a running server."""

import json
from pathlib import Path

import pytest
from moto.server import ThreadedMotoServer

from support import ENV, datablock, serving

# It starts like an option, and has the length and the letters of a digest.
CHANNEL = "-Lq3xZ0aB9cD8eF7gH6iJA"


@pytest.fixture
def project(server):
    """Runs a `project` command, with CHANNEL holding a table of its own, a dataset and a key."""
    server.send("PUT", f"/admin/projects/{CHANNEL}", token=admin(server))
    token = server.token("librarian")
    assert server.send("PUT", "/library/dataset?name=Sizes", b"n\n1\n2\n3\n", token)[0] == 200
    server.call("add_shared_table", CHANNEL, table_name="Sizes")
    server.call("import_csv", CHANNEL, table_name="pets", table_data_csv="name,age\nZoë,3\n")
    server.call("create_record", CHANNEL, table_name="pets", record_json={"name": "Bo"})
    server.call("add_column", CHANNEL, table_name="pets", column_name="empty")
    server.call("set_key_value", CHANNEL, key="best", value={"score": [1, 2]})
    return lambda *args, **options: datablock("project", *args, "--data", server.data, **options)


def admin(server):
    return server.token("admin")


def read_key(server):
    return server.send("GET", f"/datablock_storage/{CHANNEL}/get_key_value?key=best")


def test_a_project_is_found_by_its_channel_or_by_the_digest_in_the_log(server, project):
    shown = json.loads(project("show", CHANNEL, "--json").stdout)
    assert (shown["channel"], shown["status"], shown["keys"]) == (CHANNEL, "live", 1)
    assert sorted(shown["tables"], key=lambda table: table["records"]) == [
        {"name": "pets", "records": 2, "columns": 4, "follows_library": False},
        {"name": "Sizes", "records": 3, "columns": 2, "follows_library": True},
    ]
    log = Path(f"{server.data}.log").read_text()
    (line,) = [json.loads(line) for line in log.splitlines() if '"create_record"' in line]
    assert CHANNEL not in log
    assert json.loads(project("show", line["project"], "--json").stdout) == shown
    assert '"pets": 2 records, 4 columns' in project("show", CHANNEL).stdout


def test_a_suspended_project_is_refused_but_can_be_exported_and_resumed(server, project):
    project("suspend", CHANNEL)
    status, refusal = read_key(server)
    assert (status, refusal["type"]) == (403, "PROJECT_SUSPENDED")
    assert json.loads(project("export", CHANNEL).stdout) == {
        "channel": CHANNEL,
        "columns": {"Sizes": ["id", "n"], "pets": ["id", "name", "age", "empty"]},
        "tables": {
            "Sizes": [{"id": n, "n": n} for n in (1, 2, 3)],
            "pets": [{"id": 1, "name": "Zoë", "age": 3}, {"id": 2, "name": "Bo"}],
        },
        "next_ids": {"Sizes": 4, "pets": 3},
        "pointers": {"Sizes": "Sizes"},
        "key_values": {"best": {"score": [1, 2]}},
        "rules": {"default": dict.fromkeys(["read", "create", "update", "delete"], "anyone")},
    }
    project("resume", CHANNEL)
    assert read_key(server) == (200, {"score": [1, 2]})


def test_an_erased_project_cannot_be_read_or_resumed(server, project):
    project("erase", CHANNEL)
    project("erase", CHANNEL)
    assert read_key(server)[0] == 404
    assert json.loads(project("show", CHANNEL, "--json").stdout)["status"] == "erased"
    for command in ("export", "suspend", "resume"):
        done = project(command, CHANNEL, check=False)
        assert (done.returncode, done.stdout) == (1, "") and "was erased" in done.stderr


@pytest.mark.parametrize("command", ["show", "export", "suspend", "resume", "erase"])
def test_a_mistyped_id_is_named(command, tmp_path):
    datablock("rollout", 0, "--data", tmp_path)
    done = datablock("project", command, "dmeo", "--data", tmp_path, check=False)
    assert done.returncode == 1 and '"dmeo"' in done.stderr


def test_the_rollout_changes_while_the_server_runs(server):
    def rollout(*args, **options):
        return datablock("rollout", *args, "--data", server.data, **options)

    def assign(channel):
        return server.send("POST", f"/admin/projects/{channel}", token=admin(server))[1]["backend"]

    assert rollout().stdout == "0% of new projects use Datablock.\n"
    assert assign("early") == "firebase"
    rollout("100%")
    assert (assign("early"), assign("late")) == ("firebase", "datablock")
    rollout("0.5")
    for wrong in ("101", "-1", "NaN", "half", "0,5"):
        assert rollout(wrong, check=False).returncode != 0
    assert json.loads(rollout("--json").stdout) == {"percent": 0.5}


def test_serve_takes_its_rate_limit_from_the_environment(tmp_path):
    with serving(tmp_path / "data", env=ENV | {"DATABLOCK_READS_PER_MINUTE": "3"}) as server:
        path = "/datablock_storage/demo/get_key_value?key=k"
        statuses = [server.send("GET", path)[0] for _ in range(10)]
    assert statuses[:4] == [200] * 4 and 429 in statuses


def test_a_mistyped_table_is_named():
    dynamodb = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    dynamodb.start()
    try:
        endpoint = {
            "AWS_ENDPOINT_URL_DYNAMODB": "http://{}:{}".format(*dynamodb.get_host_and_port())
        }
        done = datablock("rollout", "--table", "prodcution", env=ENV | endpoint, check=False)
    finally:
        dynamodb.stop()
    assert done.returncode == 1 and "the table prodcution" in done.stderr
