"""How `datablock migrate firestore` reads: in ranges, at one time, and through any trouble."""

import itertools
import json
import random
import time

import pytest
from commands import plant
from credentials import service_account, user_account

from network import Response
from support import ENV, datablock


def cursor(query, end):
    values = query["structuredQuery"].get(end, {}).get("values", [{}])
    return values[0].get("referenceValue", "").partition("/documents/")[2]


def short_pages(size):
    def shorten(query):
        limit = min(size, query["structuredQuery"]["limit"])
        return query | {"structuredQuery": query["structuredQuery"] | {"limit": limit}}

    return shorten


@pytest.mark.parametrize("partitions", [None, ["plants/p900", "plants/p500", "plants/p1100"]])
def test_a_large_database_is_one_snapshot_for_a_read_a_document(firestore, migration, partitions):
    heights = plant(firestore, 2_000)
    firestore.write({f"zones/{letter}/notes/n": {} for letter in "0Aaz"})
    firestore.partitions = partitions

    def change_meanwhile(number, _):
        if number == 2:
            firestore.write({"plants/p999": None, "plants/p998": {}, "plants/pz": {}})

    firestore.fault = change_meanwhile
    report = migration.run(created=2_008)
    assert migration.heights() == heights
    assert report["billed_reads"] == firestore.billed_reads < 1.02 * 2_004
    assert len({query["readTime"] for query in firestore.queries[1:]}) == 1
    ends = {cursor(query, "endAt") for query in firestore.queries}
    assert ends >= ({"plants/p500", "plants/p900"} if partitions else {"plants/s", "zones/8"})
    assert firestore.targets == []


def test_throttling_short_pages_and_cut_replies_lose_nothing(firestore, migration):
    heights = plant(firestore, 60)
    firestore.fault = lambda number, _: {0: 429, 2: 429, 3: 503, 7: 500}.get(number)
    firestore.edit_query = short_pages(7)
    troubles = itertools.cycle(["cut", "progress", "ended", "error", "none"])

    def misbehave(page):
        match next(troubles), json.dumps(page).encode():
            case "cut", body:
                return Response(200, {}, body, cut_at=len(body) // 2)
            case "ended", body:
                return Response(200, {}, body[: len(body) // 2])
            case "progress", _:
                return [{"readTime": page[0]["readTime"]}, *page]
            case "error", _:
                return [*page[:-1], {"error": {"code": 503, "message": "Try again."}}]
        return page

    firestore.edit_page = misbehave
    migration.run(created=60)
    assert migration.heights() == heights


def test_pages_shrink_when_they_time_out(firestore, migration):
    heights = plant(firestore, 40)
    firestore.fault = lambda _, query: 504 if query["structuredQuery"]["limit"] > 10 else None
    assert migration.run(created=40)["billed_reads"] == 40 + 2
    assert migration.heights() == heights


@pytest.mark.parametrize("speaks_grpc", [True, False], ids=["by listening", "by reading again"])
def test_a_resumed_pass_catches_up(firestore, migration, server, speaks_grpc):
    heights = plant(firestore, 40)
    firestore.edit_query, firestore.speaks_grpc = short_pages(10), speaks_grpc
    firestore.fault = lambda number, _: 403 if number == 3 else None
    assert "403" in migration.attempt().stderr
    [mirror] = server.data.glob("*.mirror")
    assert mirror.stat().st_mode & 0o077 == 0
    assert migration.heights() == {}

    def come_and_go(page):
        if not any("document" in reply for reply in page):
            firestore.delete("plants/z")
        return page

    changes = {"plants/p000": {"height": 50}, "plants/a": {"height": 51}, "plants/z": {}}
    firestore.write(changes | {"plants/p001": None})
    firestore.edit_page = come_and_go
    report = migration.run(created=40)
    del heights["plants/p001"]
    assert migration.heights() == heights | {"plants/p000": 50, "plants/a": 51}
    assert report["resumed_from"] and (report["billed_reads"] < 30) == speaks_grpc
    assert list(server.data.glob("*.mirror*")) == []


def test_a_pass_that_outlasts_its_read_time_catches_up(firestore, migration):
    heights = plant(firestore, 30)
    firestore.edit_query = short_pages(10)

    def expire(number, query):
        if number >= 3 and query.get("readTime") == firestore.queries[1]["readTime"]:
            firestore.write({"plants/p000": {"height": 50}, "plants/p001": None})
            return 400

    firestore.fault = expire
    assert migration.run(created=29)["billed_reads"] < 40
    del heights["plants/p001"]
    assert migration.heights() == heights | {"plants/p000": 50}


def test_half_a_scan_deletes_nothing(firestore, migration):
    plant(firestore, 20)
    migration.run(created=20)
    firestore.delete("plants/p000")
    firestore.edit_query, stop = short_pages(5), len(firestore.queries) + 3
    firestore.fault = lambda number, _: 403 if number == stop else None
    assert migration.attempt().returncode == 1
    assert len(migration.heights()) == 20
    migration.run(deleted=1)


def test_killed_at_any_point_the_next_run_ends_the_same(firestore, migration, server):
    """Each run is killed later than the one before, and Firestore changes in between."""
    chance, expected = random.Random(1), {}
    for attempt in itertools.count():
        changed = chance.sample(range(700), 300)
        changes = {f"plants/p{it:03}": {"height": attempt} for it in changed}
        changes |= {f"plants/p{it:03}/notes/n": {} for it in changed[:20]}
        changes |= {f"plants/p{it:03}": None for it in changed[-10:]}
        firestore.write(changes)
        expected |= changes
        with migration.start() as run:
            time.sleep(0.05 * 1.35**attempt)
            if run.process.poll() is not None:
                assert run.process.returncode == 0, run.output()
                break
    assert attempt > 2
    migration.run()
    notes, plants = migration.records("notes"), migration.records("plants")
    assert set(notes) == {path for path in expected if "notes" in path}
    heights = {path.removesuffix("/notes/n"): None for path in notes}
    assert migration.heights() == heights | {
        path: it["height"] for path, it in expected.items() if it
    }
    assert all(it["plants_id"] == plants[path[:11]]["id"] for path, it in notes.items())
    datablock("verify", "--data", server.data)


def test_a_token_in_a_file_can_be_renewed_during_a_pass(firestore, migration, tmp_path):
    plant(firestore, 20)
    (token := tmp_path / "token").write_text("ya29.first\r\n")
    firestore.edit_query, migration.env = short_pages(5), ENV

    def accepts(sent):
        if len(firestore.queries) == 2:
            token.write_text("ya29.second")
        return sent == token.read_text().strip()

    firestore.accepts = accepts
    migration.run("--token-file", token, created=20)


def test_googles_usual_credentials_are_used_and_renewed(firestore, migration, tmp_path):
    plant(firestore, 20)
    key, is_signed = service_account()
    (tmp_path / "key.json").write_text(key)
    migration.env = ENV | {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json")}
    firestore.accepts = is_signed
    migration.run(created=20)

    with user_account() as (key, issued):
        (tmp_path / "key.json").write_text(key)
        firestore.edit_query, expiry = short_pages(5), len(firestore.queries) + 2
        firestore.accepts = lambda sent: sent in issued[len(firestore.queries) >= expiry :]
        migration.run()
        assert len(issued) == 2


def test_with_a_token_or_an_emulator_no_other_credentials_are_looked_for(
    firestore, migration, tmp_path
):
    plant(firestore, 2)
    broken = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "absent.json")}
    migration.env |= broken
    migration.run(created=2)
    firestore.accepts = lambda sent: sent == "owner"
    migration.env = ENV | broken | {"FIRESTORE_EMULATOR_HOST": firestore.host}
    for name in ["garden", "projects/garden/databases/(default)", firestore.url]:
        migration.run(url=name)
    migration.env = ENV | broken
    migration.assert_refused("Cannot sign in to Google")
