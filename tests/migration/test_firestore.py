"""What `datablock migrate firestore` writes, and what it leaves alone."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import Migration, plant
from firestore import ROOT, Typed, serving_firestore

from graphql_client import GraphQL
from storage import BUCKET, link
from support import ENV, datablock, serving
from support import ROOT as REPOSITORY


@pytest.mark.parametrize("is_live", [False, True], ids=["by a scan", "by the listener"])
def test_a_database_reads_back_equal(firestore, migration, server, is_live):
    same = {
        "name": "Rose 🌹\n",
        "hardy": True,
        "nothing": None,
        "seeds": 2**63 - 1,
        "debt": -(2**63),
        "height": 0.1,
        "tags": ["red", "wild"],
        "mixed": [1, "two", None, {"three": [3]}],
        "no_tags": [],
        "no_keys": {},
        "family": {"name": "Rosaceae", "genus": {"name": "Rosa", "species": {"name": "canina"}}},
    }
    converted = {
        "planted": ("timestampValue", "2024-01-02T03:04:05.123456Z", None),
        "photo": ("bytesValue", "AAEC/w==", None),
        "bed": ("referenceValue", f"{ROOT}/beds/north", None),
        "nan": ("doubleValue", "NaN", None),
        "far": ("doubleValue", "-Infinity", None),
        "at": ("geoPointValue", {"longitude": 2.5}, {"latitude": 0, "longitude": 2.5}),
    }
    odd_id = "a b:c?d#e%2F+é"
    sent = {name: Typed({kind: value}) for name, (kind, value, _) in converted.items()}
    documents = {
        f"GardenPlant/{odd_id}": same | sent | {"id": "R-1", "id_": "R-2"},
        **{f"GardenPlant/{odd_id}/waterings/day{day}": {"litres": day} for day in range(7)},
        f"GardenPlant/{odd_id}/waterings/day6/notes/late": {"text": "Late"},
        "beds/gone/notes/only": {"text": "Orphan"},
        "beds/north": {},
    }
    if is_live:
        with migration.watching() as watch:
            written = firestore.write(documents)
            watch.says("12 created")
    else:
        written = firestore.write(documents)
        report = migration.run(created=12)
        assert report["billed_reads"] == firestore.billed_reads == 11 + 2
        assert '"id" is the column "id_"' in report["notes"][0]["problem"]
    found = GraphQL(server, "garden").ask("""{
        GardenPlant_by_id(id: 1) {
            _document_id _update_time id_ id__
            name hardy nothing seeds debt height tags mixed no_tags no_keys
            planted photo bed nan far at { latitude longitude }
            family { name genus { ...genus } }
            waterings { litres notes { text } }
        }
        beds { records { _document_id _update_time notes { text } } }
    } fragment genus on GardenPlantGenus { name species { ... on GardenPlantSpecies { name } } }""")
    assert found["GardenPlant_by_id"] == same | {
        **{name: plain or value for name, (_, value, plain) in converted.items()},
        "_document_id": odd_id,
        "_update_time": written,
        "id_": "R-1",
        "id__": "R-2",
        "waterings": [{"litres": day, "notes": [{"text": "Late"}] * (day == 6)} for day in range(7)],
    }
    assert found["beds"]["records"] == [
        {"_document_id": "gone", "_update_time": None, "notes": [{"text": "Orphan"}]},
        {"_document_id": "north", "_update_time": written, "notes": []},
    ]
    migration.run()
    datablock("verify", "--data", server.data)


def test_tables_that_are_each_others_parents(firestore, migration):
    for path in ["a/1", "a/1/b/2", "a/1/b/2/a/3", "a/1/b/2/a/3/b/4", "c/1", "c/1/c/2"]:
        firestore.set(path, {})
    migration.run(created=6)
    keys = {"a": "b_id", "b": "a_id", "c": "c_id"}
    links = {t: [r.get(key) for r in migration.records(t).values()] for t, key in keys.items()}
    assert links == {"a": [None, 1], "b": [1, 2], "c": [None, 1]}
    before = migration.records("a")
    migration.call("delete_table", "a")
    migration.run(created=2)
    assert migration.records("a") == before


def test_a_second_run_applies_only_changes_and_the_feed_lists_them(firestore, migration):
    plant(firestore, 5)
    firestore.set("tools/spade", {})
    migration.run(created=6)
    before = migration.records("plants")
    cursor = migration.call("get_changes", "plants")["cursor"]
    migration.run()
    assert migration.call("get_changes", "plants", cursor=cursor)["cursor"] == cursor

    migration.call("create_record", "plants", record_json={"made": "here"})
    firestore.set("plants/p001", {"height": 99, "new": True})
    firestore.set("plants/first", {})
    firestore.set("plants/first/notes/n", {})
    firestore.delete("plants/p004")
    firestore.delete("tools/spade")
    migration.run(created=2, updated=1, deleted=2)
    feed = migration.call("get_changes", "plants", cursor=cursor)
    changes = sorted((change["type"], change["record"]["id"]) for change in feed["changes"])
    assert changes == [("create", 6), ("create", 7), ("delete", 5), ("update", 2)]
    after = migration.records("plants")
    assert (after["plants/p001"]["height"], after["plants/p002"]) == (99, before["plants/p002"])
    assert "bed" not in after["plants/p001"]
    assert migration.records("notes")["plants/first/notes/n"]["plants_id"] == 7
    assert migration.records("tools") == {}


@pytest.mark.parametrize("count", [60, 300], ids=["as edits", "as a generation"])
def test_what_was_changed_here_is_never_overwritten(firestore, migration, count):
    plant(firestore, count)
    migration.run(created=count)
    migration.edit("plants", "plants/p000", bed={"row": [7]})
    migration.edit("plants", "plants/p001", height=-1)
    migration.call("delete_record", "plants", record_id=3)
    migration.call("update_record", "plants", record_id=4, record_json={"bare": True})
    mine = migration.call("read_records", "plants")[:3]
    plant(firestore, count, changed=True)
    firestore.delete("plants/p001")

    notes = migration.run(updated=count - 4, changed_here=4)["notes"]
    assert migration.call("read_records", "plants")[:3] == mine
    assert {note["key"]: note["problem"].split(",")[0] for note in notes} == {
        "1": "It was edited here and changed in Firestore",
        "2": "It was edited here and deleted in Firestore. The edit was kept.",
        "3": "It was deleted here and changed in Firestore",
        "4": "It was edited here and changed in Firestore",
    }
    assert len((migration.folder / "migration-report.jsonl").read_text().splitlines()) == 4
    migration.run(changed_here=4)

    migration.call("delete_table", "plants")
    migration.run(created=count - 1)
    assert [record["id"] for record in migration.records("plants").values()][:3] == [1, 3, 4]


def test_edits_made_during_a_pass_survive_it(firestore, migration):
    plant(firestore, 150)
    migration.run(created=150)
    plant(firestore, 150, changed=True)
    with ThreadPoolExecutor() as pool:
        passes = [pool.submit(migration.attempt) for _ in range(2)]
        edited = set()
        for record_id in range(150, 50, -1):
            if all(running.done() for running in passes):
                break
            migration.call("update_record", "plants", record_id=record_id, record_json={"mine": 1})
            edited.add(record_id)
    only_the_store = f"Writing to the folder {migration.server.data}.\n"
    assert [running.result().stderr for running in passes] == [only_the_store] * 2
    migration.run(changed_here=len(edited))
    records = migration.call("read_records", "plants")
    assert [record["id"] for record in records] == list(range(1, 151))
    assert {record["id"] for record in records if "mine" in record} == edited


def test_limits_are_lifted_and_those_that_remain_are_reported(firestore, migration):
    firestore.set("a/large", {"text": "x" * 100_000})
    firestore.set("a/largest", {"text": "y" * 1_000_000})
    firestore.set("a/wide", {f"c{number}": 0 for number in range(1_000)})
    firestore.set("a/wide/b/child", {})
    firestore.set("a/unknown", {"v": Typed({"bytesValue": ""})})
    firestore.edit_page = lambda page: json.loads(json.dumps(page).replace("bytesV", "futureV"))
    firestore.write({f"t{number:02}/only": {} for number in range(95)})
    notes = migration.run(created=98, left_out=2)["notes"]
    problems = {note["key"]: note["problem"] for note in notes}
    assert "1000 columns" in problems["a/wide"]
    assert "futureValue" in problems["a/unknown"]
    assert len(migration.server.call("get_table_names", "garden")) == 97
    assert "kept whole" in problems["2"]

    with pytest.raises(AssertionError, match="400 .*MAX_RECORD_LENGTH_EXCEEDED"):
        migration.edit("a", "a/largest", text="y" * 900_000)
    migration.edit("a", "a/large", text="z" * 200_000, nested={"list": [1]})
    firestore.set("a/largest", {"text": "w" * 1_000_000})
    migration.run(updated=1, changed_here=1, left_out=2)
    assert [record["text"][-1] for record in migration.records("a").values()] == ["z", "w"]


def test_a_limit_on_rows_is_raised_and_no_document_is_left_out(firestore, migration):
    limits = ["project", "limits", "garden", "--json", "--data", migration.server.data]
    firestore.set("plants/a", {})
    migration.run(created=1)
    datablock(*limits, "--rows", 1)
    firestore.set("plants/b", {})
    migration.run(created=1)
    assert json.loads(datablock(*limits).stdout)["rows"] == 2


def test_a_project_takes_its_own_export_back(firestore, migration):
    firestore.set("plants/a", {"text": "x" * 9_000, "bed": {"rows": [1, 2]}, "label": "[1]"})
    migration.run(created=1)
    exported = migration.call("export_csv", "plants")
    migration.call("import_csv", "copy", table_data_csv=exported)
    assert migration.records("copy") == migration.records("plants")


def test_an_empty_database_of_that_name_on_another_host_deletes_nothing(firestore, migration):
    plant(firestore, 200)
    migration.run(created=200)
    before = migration.records("plants")
    with serving_firestore() as other:
        host = firestore.url.partition("/v1/")[0]
        migration.assert_refused(f"(default) at {host}.", url=other.url)
        migration.assert_refused("--confirm-source", "--confirm-loss", url=other.url)
        assert other.queries == []
        migration.assert_refused("200 of the project's 200", "--confirm-source", url=other.url)
        assert migration.records("plants") == before
        migration.run()

        migration.run("--confirm-source", "--confirm-loss", url=other.url, deleted=200)
    migration.undo()
    assert migration.records("plants") == before
    migration.run("--confirm-source")
    assert migration.records("plants") == before, "the restored records are not loaded twice"
    firestore.set("plants/p000", {"height": 50})
    migration.run(updated=1)


def test_a_pass_that_would_delete_most_of_the_project_writes_nothing(firestore, migration):
    plant(firestore, 5)
    firestore.set("tools/spade", {})
    migration.run(created=6)
    migration.edit("plants", "plants/p000", height=-1)
    before = migration.records("plants")
    for number in range(5):
        firestore.delete(f"plants/p{number:03}")
    firestore.set("tools/rake", {})
    migration.assert_refused("4 of the project's 6")
    assert (migration.records("plants"), len(migration.records("tools"))) == (before, 1)

    migration.run("--confirm-loss", created=1, deleted=4, changed_here=1)
    migration.run(changed_here=1)
    migration.undo()
    assert migration.records("plants") == before


def test_an_emptied_database_is_refused_however_much_was_made_here(firestore, migration):
    plant(firestore, 1)
    migration.run(created=1)
    migration.server.call("import_nested", "garden", tables={"mine": [{"n": 1}] * 5})
    firestore.delete("plants/p000")
    migration.assert_refused("1 of the project's 6")


def test_the_right_database_loads_over_a_wrong_one(firestore, migration):
    plant(firestore, 2)
    with serving_firestore() as wrong:
        wrong.set("plants/p000", {"height": "wrong"})
        migration.run(url=wrong.url, created=1)
    migration.run("--confirm-source", created=1, updated=1)
    assert migration.records("plants")["plants/p000"]["height"] == 0
    migration.run()
    migration.undo()
    assert migration.records("plants")["plants/p000"]["height"] == "wrong"


def test_a_ledger_of_format_1_takes_its_host_from_the_first_sound_pass(firestore, tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(REPOSITORY / "tests/fixtures/format-1/data.sqlite", tmp_path / "old")
    with serving(tmp_path / "old") as server, serving_firestore() as other:
        migration = Migration(firestore, server, tmp_path)
        migration.assert_refused("--confirm-loss", url=other.url)
        paths = [*migration.records("plants"), *migration.records("waterings")]
        for path in paths:
            firestore.set(path, {})
        migration.run(updated=len(paths))
        migration.assert_refused("--confirm-source", url=other.url)


def test_the_project_is_private(firestore, migration, server):
    plant(firestore, 1)
    migration.run(created=1)
    read = "/datablock_storage/garden/read_records?table_name=plants"
    assert server.send("GET", read)[0] == 401
    assert "The project is private" in migration.attempt().stdout
    server.call("set_access", "garden", tables={"plants": {"read": ["column:uid", "group:staff"]}})
    assert migration.run()["readers"].endswith('names and the group "staff" can read "plants".')
    server.call(
        "set_access", "garden", default={"read": "anyone"}, tables={"plants": {"read": "default"}}
    )
    assert "anyone who knows its channel id can read every table." in migration.attempt().stdout
    assert server.send("GET", read)[0] == 200


def test_a_mistaken_command_names_the_cause_and_changes_nothing(firestore, migration, server):
    plant(firestore, 1)
    migration.run(created=1)
    demo = server.call("get_table_names")
    cases = [
        ({"url": firestore.url.removesuffix("/documents")}, "must end in"),
        ({"url": firestore.url.replace("http:", "ftp:")}, "must start with https://"),
        ({"url": firestore.url.replace("garden", "other")}, "follows projects/garden"),
        ({"url": firestore.url.replace("garden", "other"), "channel": "new"}, "404"),
        ({"channel": "demo"}, "written here"),
    ]
    for where, message in cases:
        done = migration.attempt(**where)
        assert (done.returncode > 0, message in done.stderr) == (True, True), done.stderr
    migration.env = ENV | {"FIRESTORE_ACCESS_TOKEN": "ya29.expired"}
    refusal = migration.attempt().stderr
    assert "FIRESTORE_ACCESS_TOKEN" in refusal
    assert "ya29" not in refusal
    assert (len(migration.records("plants")), server.call("get_table_names")) == (1, demo)


def test_only_and_skip_leave_the_other_collections_alone(firestore, migration):
    paths = [
        "a/1",
        "a/1/notes/n",
        "a/1/logs/l",
        "a/1/logs/l/lines/1",
        "ab/1",
        "ab/1/notes/n",
        "logs/1",
    ]
    firestore.write(dict.fromkeys(paths, {}))
    report = migration.run("--only", "a", "--skip", "logs", created=2)
    assert report["billed_reads"] == 4 + 3, "the other top-level collections are not read"
    assert migration.server.call("get_table_names", "garden") == ["a", "notes"]
    migration.run("--skip", "a,logs", created=2)
    # The first note gains the columns that a second parent table calls for.
    migration.run(created=3, updated=1)

    firestore.write({"a/1/notes/n": None, "ab/1/notes/n": None, "ab/1": {"new": 1}})
    migration.run("--only", "a", deleted=1)
    assert list(migration.records("notes")) == ["ab/1/notes/n"]
    migration.assert_refused('has ["a", "ab", "logs"], and not ["notes"]', "--only", "notes")
    migration.assert_refused("is a path", "--skip", "a/1/logs")
    migration.run(updated=1, deleted=1)


def test_a_dry_run_counts_and_prices_and_writes_nothing(firestore, migration, server, tmp_path):
    plant(firestore, 300)
    firestore.set("plants/p000/notes/n", {})
    (elsewhere := tmp_path / "elsewhere").mkdir()
    arguments = ["migrate", "firestore", firestore.url, "--channel", "garden", "--dry-run"]
    done = datablock(*arguments, env=migration.env, cwd=elsewhere)
    assert "wrote nothing" in done.stdout and "301 created" in done.stdout
    assert list(elsewhere.iterdir()) == []

    report = migration.run("--dry-run", created=301)
    assert 1 < report["dollars"] / (report["billed_reads"] * 0.06 / 100_000) < 1.5
    assert datablock("project", "show", "garden", "--data", server.data, check=False).returncode == 1
    migration.run(created=301)
    firestore.write({"plants/p000": {}, "plants/p001": None, "tools/new": {}})
    migration.run("--dry-run", created=1, updated=1, deleted=1)
    migration.run(created=1, updated=1, deleted=1)


def test_a_pass_that_read_earlier_never_overwrites_a_later_one(firestore, migration):
    heights = plant(firestore, 3)
    migration.run(created=3)

    def overtake(page):
        if not any("document" in reply for reply in page):
            firestore.edit_page = lambda it: it
            firestore.write({"plants/p000": {"height": 50}, "plants/p001": None})
            migration.run(updated=1, deleted=1)
        return page

    firestore.edit_page = overtake
    migration.run()
    assert migration.heights() == {"plants/p000": 50, "plants/p002": heights["plants/p002"]}


def test_a_ledger_that_grew_by_edits_is_spread_over_more_pages(firestore, migration, server):
    def ledger_items():
        stats = json.loads(datablock("stats", "--json", "--data", server.data).stdout)
        return stats["facets"]["ledger"]["items"]

    heights = plant(firestore, 1)
    migration.run(created=1)
    with_one_page = ledger_items()
    for start in (1, 201):
        heights |= plant(firestore, 200, start)
        migration.run(created=200)
    assert server.call("get_undo_points", "garden") == [], "they were all edits"
    migration.run()
    assert migration.heights() == heights and ledger_items() > with_one_page + 3


def test_links_are_rewritten_from_then_on_and_the_others_are_counted(firestore, migration):
    other = link("b", "2").replace(BUCKET, "other")
    firestore.write(
        {"plants/a": {"photos": [f"See {link('x/a', '1')}."]}, "plants/b": {"photo": other}}
    )
    assert migration.run(created=2)["old_links"] == 2
    assert (
        migration.run("--rewrite-links", f"gs://{BUCKET}=https://files.example/", updated=1)[
            "old_links"
        ]
        == 1
    )
    migration.run()
    records = migration.records("plants")
    assert records["plants/a"]["photos"] == [
        f"See https://files.example/v0/b/{BUCKET}/o?name=x%2Fa&alt=media&token=1."
    ]
    assert records["plants/b"]["photo"] == other


def test_erasing_a_project_takes_its_mirror_and_its_status(firestore, migration, server):
    plant(firestore, 1)
    with migration.watching():
        assert list(server.data.glob("*.mirror"))
    datablock("project", "erase", "garden", "--data", server.data)
    assert list(server.data.glob("*.mirror*")) == []
    assert (
        "Nothing has been migrated" in datablock("migrate", "status", "--data", server.data).stdout
    )
