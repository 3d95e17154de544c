"""`datablock migrate firebase` as an operator runs it: files, pipes, kills and exit codes."""

import gzip
import json
import os
import random
import shutil
import stat
import subprocess

import pytest

from support import BINARY, ENV, ROOT, datablock, serving

SAMPLE = ROOT / "tests/fixtures/firebase/sample.json"
EXPECTED = json.loads(SAMPLE.with_suffix(".expected.json").read_text())
ARRAYS = "ArraysAAAAAAAAAAAAAAAA"


@pytest.fixture
def migrate(tmp_path):
    def run(*args, **options):
        return datablock("migrate", "firebase", *args, "--data", "data", cwd=tmp_path, **options)

    return run


def contents(server, channel):
    def table(name):
        return {
            "columns": server.call("get_columns_for_table", channel, table_name=name),
            "records": server.call("read_records", channel, table_name=name),
        }

    tables = {name: table(name) for name in server.call("get_table_names", channel)}
    return {"tables": tables, "key_values": server.call("get_key_values", channel)}


def assert_holds_the_sample(data):
    with serving(data) as server:
        assert {channel: contents(server, channel) for channel in EXPECTED} == EXPECTED


def test_a_gzipped_backup_comes_through_a_pipe_with_its_library(migrate, tmp_path):
    zipped = tmp_path / "backup.json.gz"
    zipped.write_bytes(gzip.compress(SAMPLE.read_bytes()))
    with zipped.open() as pipe:
        refused = migrate("-", "--switch", stdin=pipe, check=False)
    assert refused.returncode == 1
    assert "--library" in refused.stderr
    with zipped.open() as pipe:
        done = migrate("-", "--library", zipped, "--switch", "--json", stdin=pipe)
    assert json.loads(done.stdout)["created"] == len(EXPECTED)
    assert_holds_the_sample(tmp_path / "data")

    report = tmp_path / "migration-report.jsonl"
    assert report.name in done.stderr
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    assert "[1,2]" in [json.loads(line).get("text") for line in report.read_text().splitlines()]


def test_a_pipe_whose_checksum_is_wrong_switches_nothing(migrate, tmp_path):
    # Stored uncompressed, so that the damage is a changed digit that reads as sound JSON.
    sound = gzip.compress(SAMPLE.read_bytes(), compresslevel=0)
    (tmp_path / "damaged.gz").write_bytes(sound.replace(b'"lastId": 3', b'"lastId": 4', 1))
    with (tmp_path / "damaged.gz").open() as pipe:
        refused = migrate("-", "--library", SAMPLE, "--switch", stdin=pipe, check=False)
    assert refused.returncode == 1 and "checksum" in refused.stderr
    stats = json.loads(datablock("stats", "--json", "--data", tmp_path / "data").stdout)
    assert stats["facets"]["project"]["items"] == 0


def test_a_killed_process_resumes(migrate, tmp_path):
    """Once the pipe has taken the padding, the command is at work on the channels before it."""
    text, chance = SAMPLE.read_bytes(), random.Random(1)
    starts = [text.index(f'"{channel}"'.encode()) for channel in list(EXPECTED)[1:]]
    command = [BINARY, "migrate", "firebase", "-", "--library", SAMPLE, "--switch", "--data", "data"]
    for end in sorted(chance.sample(starts, 5)):
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=ENV, cwd=tmp_path) as process:
            process.stdin.write(text[:end] + b" " * chance.randrange(100_000, 1_000_000))
            process.stdin.flush()
            process.kill()
    summary = json.loads(migrate(SAMPLE, "--switch", "--json").stdout)
    assert summary["created"] + summary["unchanged"] == len(EXPECTED)
    assert_holds_the_sample(tmp_path / "data")
    datablock("verify", "--data", tmp_path / "data")


def test_a_dry_run_writes_nothing(migrate, tmp_path):
    summary = json.loads(migrate(SAMPLE, "--dry-run", "--json").stdout)
    assert (summary["channels"], summary["deduplicated_tables"], summary["reported"]) == (9, 1, 5)
    assert summary["dollars"] == pytest.approx(summary["write_units"] * 0.625e-6)
    assert "Nothing was written" in migrate(SAMPLE, "--dry-run", "--switch").stdout
    assert list(tmp_path.iterdir()) == []


def test_the_cutover_of_one_channel(migrate, tmp_path):
    migrate(SAMPLE, "--max-write-units", 1000)
    migrate(SAMPLE, "--verify")
    newer = json.dumps({"storage": {"keys": {"best": "7"}}})
    assert migrate("-", "--channel", ARRAYS, "--verify", input=newer, check=False).returncode == 1
    switch = ["-", "--channel", ARRAYS, "--verify", "--switch"]
    for export, cause in [("null", "--confirm-empty"), (newer, "--confirm-loss")]:
        stopped = migrate(*switch, input=export, check=False)
        assert (stopped.returncode, cause in stopped.stderr) == (1, True), stopped.stderr
        assert "Verified" not in stopped.stdout
    assert (
        "none in this source"
        in migrate(*switch, "--confirm-empty", input="null", check=False).stderr
    )
    migrate(SAMPLE, "--verify")
    migrate(*switch, "--confirm-loss", input=newer)
    migrate("-", "--channel", "idle", "--switch", "--confirm-empty", input="null")
    with serving(tmp_path / "data") as server:
        assert contents(server, ARRAYS) == {"tables": {}, "key_values": {"best": 7}}
        assert contents(server, "idle") == {"tables": {}, "key_values": {}}
        other = server.send("GET", "/datablock_storage/0NamesAAAAAAAAAAAAAAAA/get_key_value?key=k")
        assert other[1]["type"] == "PROJECT_ON_FIREBASE"
        server.call("set_key_value", ARRAYS, key="best", value=8)
    refused = migrate(SAMPLE, "--switch", check=False)
    assert refused.returncode == 1
    assert f"{ARRAYS}: The project holds data that was written here" in refused.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["absent.json"], "Cannot read absent.json"),
        (["cut.json"], "byte offset 5000"),
        ([SAMPLE, "--library", "cut.json"], "Cannot read cut.json: damaged at byte offset 5000"),
        ([SAMPLE, "--channels", "cut.json"], "line 1"),
        ([SAMPLE, "--starters", SAMPLE], "a list of records"),
        ([SAMPLE, "--shard", "4/4"], "from 0 to N-1"),
        ([SAMPLE, "--confirm-loss"], "--channel"),
        ([SAMPLE, "--channel", "a", "--channels", "cut.json"], "cannot be used with"),
        (["cut.json", "--report", "./cut.json"], "which is an input"),
    ],
)
def test_a_mistake_is_named(migrate, tmp_path, args, cause):
    (tmp_path / "cut.json").write_bytes(SAMPLE.read_bytes()[:5000])
    done = migrate(*args, check=False)
    assert done.returncode != 0
    assert cause in done.stderr
    assert (tmp_path / "cut.json").stat().st_size == 5000


def test_a_project_that_format_1_holds_keeps_its_spellings_and_catches_up(migrate, tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "tests/fixtures/format-1/data.sqlite", tmp_path / "data")
    assert (
        json.loads(migrate(SAMPLE, "--channel", ARRAYS, "--switch", "--json").stdout)["unchanged"]
        == 1
    )
    emptied = migrate(
        "-", "--channel", ARRAYS, "--switch", "--confirm-empty", input="null", check=False
    )
    assert "none in this source" in emptied.stderr
    with serving(tmp_path / "data") as server:
        assert contents(server, ARRAYS) == EXPECTED[ARRAYS]
        assert server.call("get_key_value", "0NamesAAAAAAAAAAAAAAAA", key="a/b") == "was a/b"


def test_the_batch_script_takes_its_shard_and_leaves_its_report(tmp_path):
    """Local files stand in for S3's objects, and a dry run needs no table."""
    aws = tmp_path / "aws"
    aws.write_text(
        '#!/bin/bash\nfrom=${*: -2:1} to=${*: -1}\n[ "$to" = - ] && exec cat "$from"\n'
        'mkdir -p "$(dirname "$to")" && cp "$from" "$to"\n'
    )
    aws.chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(BINARY.parent), ENV["PATH"]])
    job = {"TABLE": "t", "SHARDS": "2", "BACKUP": SAMPLE, "LIBRARY": SAMPLE, "REPORTS": "reports"}
    for index in "01":
        env = {**ENV, **job, "PATH": path, "AWS_BATCH_JOB_ARRAY_INDEX": index}
        command = [ROOT / "infra/batch/migrate-shard", "--dry-run"]
        subprocess.run(command, env=env, cwd=tmp_path, check=True, capture_output=True)
    shards = sorted((tmp_path / "reports").iterdir())
    counts = [json.loads((shard / "summary.json").read_text())["channels"] for shard in shards]
    assert sum(counts) == len(EXPECTED) > max(counts)
    assert sum(len((shard / "report.jsonl").read_text().splitlines()) for shard in shards) == 5
