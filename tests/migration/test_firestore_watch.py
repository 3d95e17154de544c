"""`datablock migrate firestore --watch`."""

import asyncio
import itertools
import json
import random
import time

import grpc
import pytest
from commands import plant
from google.cloud.firestore_v1.types import ListenResponse, TargetChange
from gql import Client, GraphQLRequest
from gql.transport.websockets import WebsocketsTransport

from support import ENV, datablock


def status(migration):
    done = datablock("migrate", "status", "--json", "--data", migration.server.data)
    [job] = json.loads(done.stdout)["migrations"]
    return job


def test_a_change_reaches_a_subscriber_and_an_idle_database_costs_nothing(
    firestore, migration, server
):
    plant(firestore, 3)

    async def subscribe():
        headers = {"Authorization": f"Bearer {server.token('owner', 'garden')}"}
        socket = WebsocketsTransport(
            server.call("get_socket_url", "garden")["url"], init_payload=headers
        )
        async with Client(transport=socket) as client:
            found = await client.execute(GraphQLRequest("{ plants { changes_cursor } }"))
            field = "plants_changes(cursor: $at) { type record { id height } }"
            query = f"subscription($at: String) {{ {field} }}"
            variables = {"at": found["plants"]["changes_cursor"]}
            changes = client.subscribe(GraphQLRequest(query, variable_values=variables))
            for path, fields, kind, record in [
                ("plants/p000", {"height": 50}, "update", {"id": 1, "height": 50}),
                ("plants/new", {"height": 7}, "create", {"id": 4, "height": 7}),
                ("plants/p001", None, "delete", {"id": 2, "height": None}),
            ]:
                firestore.set(path, fields)
                assert (await anext(changes))["plants_changes"] == {"type": kind, "record": record}

    with migration.watching() as watch:
        queries, reads = len(firestore.queries), firestore.billed_reads
        asyncio.run(asyncio.wait_for(subscribe(), 120))
        watch.says("1 deleted")
        time.sleep(1)
        assert (len(firestore.queries), firestore.billed_reads) == (queries, reads + 2)
        assert (status(migration)["standing"], status(migration)["outcome"]["is_listening"]) == (
            "in_step",
            True,
        )


def test_it_resumes_from_its_token_after_a_kill(firestore, migration):
    heights = plant(firestore, 50)
    with migration.watching() as watch:
        firestore.set("plants/p000", {"height": 70})
        watch.until(lambda: migration.heights()["plants/p000"] == 70)
    firestore.write({"plants/p001": {"height": 71}, "plants/p002": None})
    queries, reads = len(firestore.queries), firestore.billed_reads
    with migration.watching():
        del heights["plants/p002"]
        assert migration.heights() == heights | {"plants/p000": 70, "plants/p001": 71}
    assert firestore.targets[-1].resume_token
    assert (len(firestore.queries), firestore.billed_reads) == (queries, reads + 2)

    migration.run()
    assert list(migration.server.data.glob("*.mirror*")) == [], "a last pass leaves no copy behind"


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_it_ends_as_a_pass_would(firestore, migration, seed):
    """Documents come and go at three depths, under parents that may not exist, between kills."""
    chance = random.Random(seed)
    firestore.write({f"rest/{number}": {} for number in range(60)})

    def path():
        steps = range(chance.choice([1, 2, 2, 3]))
        return "/".join(f"{chance.choice('abc')}/{chance.randrange(2)}" for _ in steps)

    known = [path() for _ in range(30)]
    for life in range(3):
        with migration.watching() as watch:
            for step in range(15):
                firestore.write(
                    {it: chance.choice([None, {"n": step}]) for it in chance.sample(known, 3)}
                )
                time.sleep(chance.random() / 20)
            if life == 2:
                firestore.set("rest/0", {"last": True})
                watch.until(lambda: migration.records("rest")["rest/0"].get("last"))
                firestore.set("rest/1", {"last": True})
                watch.until(lambda: migration.records("rest")["rest/1"].get("last"))
    datablock("verify", "--data", migration.server.data)
    for mirror in migration.server.data.glob("*.mirror*"):
        mirror.unlink()
    migration.run()


def test_a_reset_sends_everything_and_what_is_not_sent_was_deleted(firestore, migration):
    plant(firestore, 5)
    with migration.watching():
        before = migration.records("plants")
    firestore.start_emulator()
    heights = plant(firestore, 4, start=1, again=True) | plant(firestore, 1, start=9)
    with migration.watching():
        assert migration.heights() == heights
    assert migration.records("plants")["plants/p004"]["id"] == before["plants/p004"]["id"]
    assert len(firestore.queries) == 3, "it did not scan again"


def test_a_reset_to_nothing_deletes_nothing(firestore, migration):
    heights = plant(firestore, 3)
    with migration.watching() as watch:
        firestore.start_emulator()
        watch.says("--confirm-loss")
        assert migration.heights() == heights
        assert status(migration)["standing"] == "failed"


@pytest.mark.parametrize("deleted", [0, 1])
def test_a_count_that_differs_has_the_documents_sent_again(firestore, migration, deleted):
    heights = plant(firestore, 6)
    with migration.watching():
        firestore.edit_stream = lambda targets, messages, _: counted(messages)

    def counted(messages):
        for message in messages:
            if message.target_change.target_change_type == TargetChange.TargetChangeType.CURRENT:
                yield ListenResponse(filter={"target_id": 1, "count": len(heights)})
            if "document_delete" not in message:
                yield message

    for path in list(heights)[:deleted]:
        firestore.delete(path)
        del heights[path]
    with migration.watching():
        assert migration.heights() == heights
    assert [bool(it.resume_token) for it in firestore.targets[1:]] == [True] + [False] * deleted


def test_throttling_breaks_and_an_expired_token_lose_nothing(firestore, migration, tmp_path):
    heights = plant(firestore, 3)
    (token := tmp_path / "token").write_text("ya29.first")
    firestore.accepts, migration.env = lambda sent: sent == token.read_text(), ENV
    codes = grpc.StatusCode
    troubles = [codes.RESOURCE_EXHAUSTED, codes.UNAVAILABLE, codes.UNAUTHENTICATED, None]

    def break_between_two_changes(_, messages, context):
        changes = itertools.count(1)
        for message in messages:
            if "document_change" in message and next(changes) == 2 and troubles:
                code = troubles.pop(0)
                if code == codes.UNAUTHENTICATED:
                    token.write_text("ya29.second")
                return context.abort(code, "A fault that the test asked for.") if code else None
            yield message

    firestore.edit_stream = break_between_two_changes
    with migration.watching("--token-file", token) as watch:
        after = heights | plant(firestore, 3, start=3)

        def has_all():
            assert (found := migration.heights()) in (heights, after), "half a commit was written"
            return found == after

        watch.until(has_all)
    assert troubles == [] and "warning" not in watch.output()


def test_where_one_target_is_refused_it_listens_to_each_collection(firestore, migration):
    def refuse_kindless(targets, messages, _):
        for message in messages:
            if not targets[0].query.structured_query.from_[0].collection_id:
                change = {"target_change_type": "REMOVE", "target_ids": [1], "cause": {"code": 3}}
                yield ListenResponse(target_change=change)
                return
            yield message

    firestore.edit_stream = refuse_kindless
    firestore.write({"plants/a": {}, "plants/a/notes/n": {}})
    for height in 1, 2:
        with migration.watching() as watch:
            firestore.write({"plants/a": {"height": height}, f"plants/{height}/notes/n": {}})
            watch.until(lambda height=height: len(migration.records("notes")) == 1 + height)
            assert migration.heights()["plants/a"] == height
    assert len(firestore.queries) == 3
    assert "A pass finds new ones" in status(migration)["outcome"]["remarks"][0]


def test_only_and_skip_hold_for_the_listener_too(firestore, migration):
    firestore.write({"plants/a": {}, "tools/a": {}})
    with migration.watching("--only", "plants", "--skip", "logs") as watch:
        reads = firestore.billed_reads
        firestore.write({"tools/b": {}, "plants/b/logs/1": {}, "plants/a/notes/1": {}})
        watch.says("1 created, 0 updated", times=2)
    assert migration.server.call("get_table_names", "garden") == ["notes", "plants"]
    assert (list(migration.heights()), firestore.billed_reads) == (["plants/a"], reads + 2)


def test_a_database_that_is_emptied_bit_by_bit_stops_it(firestore, migration):
    paths = list(plant(firestore, 60))
    with migration.watching() as watch:
        for start in range(0, 30, 10):
            firestore.write(dict.fromkeys(paths[start : start + 10]))
            watch.until(lambda start=start: len(migration.heights()) == 50 - start)
        firestore.write(dict.fromkeys(paths[30:40]))
        watch.says("lost 40 of its 60 documents")
    migration.assert_refused("lost 40 of its 60 documents", "--watch")
    assert len(migration.heights()) == 30
    migration.run("--confirm-loss", deleted=10)


def test_with_every_it_makes_passes(firestore, migration):
    plant(firestore, 3)
    with migration.start("--watch", "--every", "50ms", "--json") as watch:
        watch.says('"created":3')
        firestore.set("plants/p000", {"height": 50})
        watch.says('"updated":1')
    passes = [json.loads(line) for line in watch.output().splitlines()[1:3]]
    assert ([it["billed_reads"] for it in passes], firestore.targets) == ([5, 5], [])


def test_where_it_cannot_listen_it_says_so(firestore, migration):
    heights = plant(firestore, 3)
    firestore.speaks_grpc = False
    with migration.watching() as watch:
        watch.says("every document is read again in 5 minutes")
    assert migration.heights() == heights


def test_a_watch_that_keeps_failing_ends_with_an_error(firestore, migration):
    plant(firestore, 1)
    with migration.watching("--every", "50ms") as watch:
        firestore.accepts = lambda _: False
        assert watch.process.wait(120) == 1
    assert "5 passes in a row failed" in watch.output()
