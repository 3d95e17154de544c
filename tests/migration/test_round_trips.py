"""Export then import, a copy, and the way through MySQL are exact, for projects made at random."""

import json
import random

import pytest

from support import datablock

NAMES = [
    "a",
    "A",
    "é",
    "e\u0301",
    "it's \\ `odd`",
    '"; --',
    " lead",
    "tab\t",
    "😀",
    "a.b/c",
    "null",
    "7",
    "long" * 100,
]
# MySQL itself rounds the last digit of some long doubles.
CELLS = [
    None,
    True,
    0,
    -1,
    2**53 + 1,
    0.25,
    1e21,
    5e-324,
    "",
    "5",
    "[1]",
    "\\'\"\0\n\x1a<&>\u2028",
    "😀",
    "NULL",
]


def make(server, channel, rng):
    def call(route, **params):
        return server.call(route, channel, **params)

    def record():
        return {name: rng.choice(CELLS) for name in rng.sample(NAMES, rng.randrange(4))}

    for name in rng.sample(NAMES, 3) + rng.sample(["Lakes", "Comets"], 2):
        call("add_shared_table" if name in ("Lakes", "Comets") else "create_table", table_name=name)
        if name not in ("Lakes", "Comets") and rng.random() < 0.5:
            call("import_csv", table_name=name, table_data_csv="z,y\n1,2\n3,\n5,x")
        for _ in range(rng.choice([0, 2, 8])):
            ids = [it["id"] for it in call("read_records", table_name=name)]
            step = rng.choice(
                ["create", "create", "column", *["update", "delete", "delete last"] * bool(ids)]
            )
            if step == "create":
                call("create_record", table_name=name, record_json=record())
            elif step == "column":
                call("add_column", table_name=name, column_name=f"empty {rng.random()}")
            elif step == "update":
                call(
                    "update_record", table_name=name, record_id=rng.choice(ids), record_json=record()
                )
            else:
                call(
                    "delete_record",
                    table_name=name,
                    record_id=ids[-1] if "last" in step else rng.choice(ids),
                )
    for key in rng.sample(["", *NAMES], rng.randrange(6)):
        call("set_key_value", key=key, value=rng.choice([*CELLS, [1, {"b": [], "a": None}]]))


def seen(server, channel):
    """All that an app can read."""
    routes = ("get_columns_for_table", "read_records")
    tables = server.call("get_table_names", channel)
    tables = {name: [server.call(it, channel, table_name=name) for it in routes] for name in tables}
    return tables, server.call("get_key_values", channel)


@pytest.mark.parametrize("seed", range(6))
def test_every_way_of_copying_is_exact(site, server, seed):
    def exported(channel):
        return site.project("export", channel).stdout.replace(channel, "", 1)

    def next_ids(channel):
        return [
            server.call("create_record", channel, table_name=it, record_json={})["id"]
            for it in data[0]
        ]

    rng, admin = random.Random(seed), server.token("admin")
    site.run("--shard", "0/1000000", channels=0, datasets=3)
    server.send("PUT", "/admin/projects/original", token=admin)
    make(server, "original", rng)
    server.call(
        "set_access",
        "original",
        keys={"read": "user"},
        tables={"a": {"update": ["api_key", "group:staff"]}},
    )
    if seed % 2:
        site.project("limits", "original", "--rows", 50_000, "--tables", 12)
        server.call("set_access", "original", graphql="user")
    data, file = seen(server, "original"), exported("original")

    site.project("import", "-", "--channel", "imported", input=file)
    site.project("copy", "original", "copied")
    assert server.send("POST", "/admin/projects/remixed/copy", b'{"from": "original"}', admin) == (
        200,
        {"backend": "datablock"},
    )
    copies = ["imported", "copied", "remixed"]
    for copy in copies:
        assert (exported(copy), seen(server, copy)) == (file, data)
        assert server.call("get_access", copy) == server.call("get_access", "original")

    site.only({101: "original"})
    sql = site.project("export", "original", "--mysql", site.channels, "--drop-rules").stdout
    assert site.database.load(sql).stderr == b""
    site.only({101: "returned"})
    site.run("--switch", created=1)
    assert seen(server, "returned") == data
    assert json.loads(exported("returned"))["pointers"] == json.loads(file)["pointers"]

    # A library table that is written to stops following, so this comes last.
    if not seed % 2:
        ids = next_ids("original")
        assert [next_ids(copy) for copy in copies] == [ids] * 3
    everyone = ["original", *copies]
    rng.shuffle(everyone)
    data = seen(server, everyone[0])
    for erased in everyone[1:]:
        site.project("erase", erased)
    datablock("sweep", "--data", server.data)
    assert json.loads(site.project("export", everyone[0]).stdout)["tables"] == {
        name: it[1] for name, it in data[0].items()
    }
    datablock("verify", "--data", server.data)
