"""Importing, copying, listing and backing up projects, as an operator does."""

import gzip
import json
import signal
import stat
import threading

import pytest

from support import ROOT, datablock, serving


@pytest.fixture
def project(server):
    return lambda *args, **options: datablock("project", *args, "--data", server.data, **options)


def contents(channel, data):
    return json.loads(datablock("project", "export", channel, "--data", data).stdout) | {
        "channel": None
    }


def test_a_template_goes_to_a_class_and_never_over_a_students_work(server, project):
    pupils = [f"-pupil{n}" for n in range(30)]
    project("copy", "demo", pupils[7])
    server.call("set_key_value", pupils[7], key="mine", value=1)
    done = project("copy", "demo", ",".join(pupils), "--json", check=False)
    assert done.returncode == 1 and "-pupil7 holds data" in done.stderr
    assert len(json.loads(done.stdout)) == 29
    assert contents(pupils[29], server.data) == contents("demo", server.data)
    assert server.call("get_key_value", pupils[7], key="mine") == 1
    assert server.call("get_undo_points", pupils[0]) == []


def test_a_backup_of_a_busy_server_brings_one_project_back(server, project, tmp_path):
    def write():
        while not stop.is_set():
            ids.append(server.call("create_record", table_name="log", record_json={})["id"])

    ids, stop, file = (
        [server.call("create_record", table_name="log", record_json={})["id"]],
        threading.Event(),
        tmp_path / "monday",
    )
    (writer := threading.Thread(target=write)).start()
    before = len(ids)
    datablock("backup", file, "--data", server.data)
    stop.set()
    writer.join()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "exists already" in datablock("backup", file, "--data", server.data, check=False).stderr
    assert (
        "no store"
        in datablock("backup", tmp_path / "other", "--data", tmp_path / "typo", check=False).stderr
    )
    (restored := tmp_path / "restored").mkdir()
    (restored / "data.sqlite").write_bytes(saved := file.read_bytes())
    datablock("verify", "--data", restored)
    assert len(contents("demo", restored)["tables"]["log"]) >= before

    server.call("clear_all_data")
    server.call("create_record", table_name="since", record_json={})
    server.call("set_key_value", key="since", value=1)
    since = contents("demo", server.data)
    assert "--replace" in project("copy", "demo", "demo", "--from-data", file, check=False).stderr
    project("copy", "demo", "demo", "--from-data", file, "--replace")
    assert (contents("demo", server.data), file.read_bytes()) == (contents("demo", restored), saved)
    server.call("undo", id=server.call("get_undo_points")[0]["id"])
    assert contents("demo", server.data) == since
    datablock("verify", "--data", server.data)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_server_leaves_its_data_in_one_file(tmp_path, how):
    with serving(tmp_path / "data") as server:
        server.call("set_key_value", key="last", value="words")
        server.process.send_signal(how)
        assert server.process.wait(60) == 0
    assert [it.name for it in server.data.iterdir()] == ["data.sqlite"]
    assert contents("demo", server.data)["key_values"]["last"] == "words"


def test_a_file_as_other_tools_save_it_gives_the_same_project(server, project, tmp_path):
    text = project("export", "demo").stdout
    pretty = json.dumps(dict(sorted(json.loads(text).items())), indent=2).replace("\n", "\r\n")
    for number, saved in enumerate(
        [pretty.encode("utf-16"), text.encode("utf-8-sig"), gzip.compress(text.encode())]
    ):
        (file := tmp_path / "saved").write_bytes(saved)
        project("import", file, "--channel", f"copy{number}")
        assert contents(f"copy{number}", server.data) == contents("demo", server.data)


def test_a_file_of_the_last_release_makes_a_private_project(server, project):
    file = {
        "channel": "a",
        "columns": {"t": ["id", "b"]},
        "tables": {"t": [{"id": 4, "a": 1}]},
        "key_values": {"k": 1},
    }
    project("import", "-", "--channel", "old", input=json.dumps(file))
    assert server.call("get_columns_for_table", "old", table_name="t") == ["id", "b", "a"]
    assert server.call("create_record", "old", table_name="t", record_json={})["id"] == 5
    assert server.send("GET", "/datablock_storage/old/get_key_value?key=k")[0] == 401


def test_a_bad_file_names_its_cause_and_makes_nothing(project):
    good = json.loads(text := project("export", "demo").stdout)
    for file, cause in [
        (text[:-40], "EOF"),
        ('{"pets": []}', "missing field `tables`"),
        (json.dumps(good | {"tables": {"t": [{"id": 2}, {"id": 2}]}}), "an id above the one before"),
        (json.dumps(good | {"tables": {"t": [5]}}), "no object"),
        (text.replace('"anyone"', '"Anyone"'), "is not one of"),
        (json.dumps(good | {"rules": good["rules"] | {"tabels": []}}), "Rules have only"),
        (json.dumps(good | {"limits": {"rows": 0}}), "The limit on rows"),
        (json.dumps(good | {"key_values": {"k": "x" * 400_000}}), 'the key "k"'),
    ]:
        done = project("import", "-", "--channel", "new", input=file, check=False)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert project("show", "new", check=False).returncode == 1


def test_a_store_without_the_dataset_keeps_its_rows(server, project, tmp_path):
    server.send("PUT", "/library/dataset?name=Sizes", b"n\n1\n2\n", server.token("librarian"))
    server.call("add_shared_table", table_name="Sizes")
    elsewhere, original = ["--data", tmp_path / "elsewhere"], contents("demo", server.data)
    imported = datablock(
        "project", "import", "-", "--channel", "a", *elsewhere, input=json.dumps(original)
    )
    copied = datablock("project", "copy", "demo", "b", "--from-data", server.data, *elsewhere)
    for channel, done in (("a", imported), ("b", copied)):
        assert '"Sizes" followed' in done.stderr
        assert contents(channel, elsewhere[1]) == original | {"pointers": {}}


def test_a_copy_answers_to_firebases_spelling_where_its_original_does(server, project):
    node = {"storage": {"keys": {"a-b": "1"}}}
    datablock(
        "migrate",
        "firebase",
        "-",
        "--channel",
        "old",
        "--switch",
        "--data",
        server.data,
        input=json.dumps(node),
        cwd=server.data,
    )
    server.call("set_key_value", "old", key="c-d", value=2)
    project("import", "-", "--channel", "new", input=project("export", "old").stdout)
    assert [server.call("get_key_value", "new", key=it) for it in ("a/b", "c/d")] == [1, None]


def test_the_fleet_is_sorted_and_filtered(server, project):
    def listed(*args):
        return [it["channel"] for it in json.loads(project("list", "--json", *args).stdout)]

    project("erase", "demo")
    for channel, records in (
        ("many", [{"id": n, "n": 1} for n in range(50)]),
        ("wide", [{"id": 1, "n": "x" * 3000}]),
        ("keyed", []),
    ):
        project(
            "import",
            "-",
            "--channel",
            channel,
            input=json.dumps({"tables": {"t": records}, "key_values": {"k": 1}}),
        )
    server.send("POST", "/admin/projects/waiting", token=server.token("admin"))
    project("suspend", "wide")
    assert listed() == ["keyed", "many", "waiting", "wide"]
    assert (listed("--sort", "rows", "--limit", 2), listed("--sort", "bytes", "--limit", 2)) == (
        ["many", "wide"],
        ["wide", "many"],
    )
    assert [
        listed("--backend", "firebase"),
        listed("--status", "suspended"),
        listed("--status", "erased"),
    ] == [["waiting"], ["wide"], ["demo"]]
    assert (listed("--idle-for", "1h"), listed("--written-within", "1h")) == ([], listed())
    for channel, route, params in [
        ("many", "create_record", {"table_name": "t", "record_json": {"n": "x" * 4000}}),
        ("keyed", "set_key_value", {"key": "k", "value": 2}),
        ("many", "delete_key_value", {"key": "k"}),
        ("keyed", "delete_table", {"table_name": "t"}),
    ]:
        server.call(route, channel, **params)
        assert listed("--sort", "last-write")[0] == channel
    (largest,) = json.loads(project("list", "--json", "--sort", "bytes", "--limit", 1).stdout)
    assert (largest["channel"], largest["rows"], 4000 < largest["bytes"] < 4500) == (
        "many",
        51,
        True,
    )
    assert project("list").stdout.splitlines()[2].split()[:6] == [
        "many",
        "datablock",
        "live",
        "1",
        "0",
        "51",
    ]


def test_a_project_is_erased_in_any_state_and_no_migration_brings_it_back(server, project):
    sample = ROOT / "tests/fixtures/firebase/sample.json"
    migrate = ["migrate", "firebase", sample, "--data", server.data, "--json"]
    loaded, suspended, unknown = (it.ljust(22, "A") for it in ("-Shapes", "Arrays", "Library"))
    project("erase", unknown, "--unmigrated")
    datablock(*migrate, check=False, cwd=server.data)
    project("suspend", suspended)
    for channel in (loaded, suspended):
        project("erase", channel)
        assert "was erased" in project("copy", "demo", channel, "--replace", check=False).stderr
    assert json.loads(datablock(*migrate, check=False, cwd=server.data).stdout)["refused"] == 3


def test_seed_takes_upstreams_folder_in_either_layout(server, tmp_path):
    def seed():
        return datablock("library", "seed", folder, "--data", server.data, "--yes", check=False)

    def rows(name):
        return server.call("read_records", table_name=name, is_shared_table=True)

    (folder := tmp_path / "datablock_storage").mkdir()
    names = ["Baker's Dozen: Breads & Buns, v1.2", "U.S. Lakes"]
    (folder / "manifest.json").write_text(
        json.dumps({"tables": [{"name": it} for it in names], "categories": []})
    )
    assert "has neither datasets.json" in seed().stderr
    (folder / f"{names[0]}.csv").write_text(
        "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    )
    assert "Git LFS stub" in seed().stderr
    (folder / f"{names[0]}.csv").write_text("Bread,Minutes\nRye,55\n")
    (folder / f"._{names[0]}.csv").write_bytes(b"\0\5\26\7")
    (folder / "datasets").mkdir()
    (folder / "datasets/u-s-lakes.json").write_text(
        json.dumps({"table_name": names[1], "csv": "Name,Frozen\nTarn,true\n"})
    )
    assert seed().returncode == 0
    assert [rows(it) for it in names] == [
        [{"id": 1, "Bread": "Rye", "Minutes": 55}],
        [{"id": 1, "Name": "Tarn", "Frozen": True}],
    ]
    assert "Nothing to change" in seed().stdout
