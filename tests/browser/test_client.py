"""`/client.js` against the real server. Only the failures that it retries are injected."""

import json

import pytest
from pages import publish


@pytest.fixture
def page(project, visit):
    """A page with the client on it, whose pauses are noted and cut short."""
    page = visit(f"{project.server.url}/client.js")
    setup = """async (options) => {
        const { initDatablockStorage, initBlocks } = await import("/client.js");
        const storage = initDatablockStorage(options);
        const warnings = [];
        const blocks = initBlocks(storage, { warn: (text) => warnings.push(text) });
        const called = (run) => new Promise((resolve) => run((...values) => resolve(values)));
        const [later, pauses] = [setTimeout.bind(window), []];
        window.setTimeout = (wake, ms) => pauses.push(ms) && later(wake, 20);
        const until = async (holds) => {
            while (!holds()) await new Promise((wake) => later(wake, 20));
        };
        const helpers = { warnings, called, until, later, pauses };
        Object.assign(window, { storage, blocks, initBlocks, ...helpers });
    }"""
    page.evaluate(setup, {"channelId": project.channel, "token": project.token()})
    return page


def run(page, body, argument=None):
    limit = "new Promise((_, fail) => later(fail, 120_000, 'timed out'))"
    return page.evaluate(
        f"argument => Promise.race([(async () => {{ {body} }})(), {limit}])", argument
    )


def requests_to(page, action):
    sent = []
    page.on("request", lambda request: f"/{action}" in request.url and sent.append(request))
    return sent


def test_callbacks_get_what_app_labs_client_gives(page):
    script = """return [
        await called((done) => storage.setKeyValue(42, { a: [1] }, done)),
        await called((done) => storage.getKeyValue("42", done)),
        await called((done) => storage.getKeyValuePairs(done)),
        await storage.setKeyValue(42, undefined).then(() => storage.getKeyValue(42)) === undefined,
        await called((done) => storage.createRecord("t", { n: 1 }, done)),
        await called((done) => storage.updateRecord("t", { id: 1, n: 2 }, done)),
        await called((done) => storage.updateRecord("t", { id: 9 }, done)),
        await called((done) => storage.getColumn("t", "n", done)),
        await called((done) => storage.loadTable("t", done)),
        await called((done) => storage.loadTable("t", () => {}, done)),
        await called((done) => storage.deleteRecord("t", { id: 1 }, done)),
        (await called((failed) => storage.createRecord("t", { n: [] }, () => {}, failed)))[0].type,
    ]"""
    assert run(page, script) == [
        [None],
        [{"a": [1]}],
        [{"42": '{"a":[1]}'}],
        True,
        [{"id": 1, "n": 1}],
        [{"id": 1, "n": 2}, True],
        [None, False],
        [[2]],
        [["id", "n"]],
        [['{"id":1,"n":2}']],
        [True],
        "INVALID_RECORD",
    ]


def test_an_owners_functions(project, page):
    publish(project.server, "Ponds", "depth\n5\n")
    script = """
        await storage.populateTable('{"a": [{"n": "1", "x": 0}]}');
        await storage.populateKeyValue({ k: 1, gone: 2 });
        await storage.deleteKeyValue("gone");
        await storage.renameColumn("a", "n", "m");
        await storage.coerceColumn("a", "m", "number");
        await storage.deleteColumn("a", "x");
        await storage.addColumn("a", "y");
        await storage.importCsv("b", "v\\n1");
        await storage.clearTable("b");
        await storage.createTable("c");
        await storage.deleteTable("c");
        await storage.addSharedTable("Ponds");
        const seen = [
            await storage.getTableNames(), await storage.getColumnsForTable("a"),
            await storage.readRecords("a"), await storage.readRecords("b"),
            await storage.getKeyValuePairs(),
            await storage.previewSharedTable("Ponds"),
            Object.keys(await storage.getLibraryManifest()).sort(),
            new URL(storage.exportCsvUrl("a&b")).search,
        ];
        await storage.clearAllData();
        return [...seen, await storage.projectHasData()];
    """
    assert run(page, script) == [
        ["Ponds", "a", "b"],
        ["id", "m", "y"],
        [{"id": 1, "m": 1}],
        [],
        {"k": 1},
        {"columns": ["id", "depth"], "records": [{"id": 1, "depth": 5}]},
        ["categories", "tables"],
        "?table_name=a%26b",
        False,
    ]


def test_terms_are_strict_and_applied_on_the_server(project, page):
    project.call("populate_tables", tables_json={"t": [{"n": 1}, {"n": "1"}, {"n": None}, {}]})
    ids = "return (await storage.readRecords('t', { n: %s })).map((record) => record.id)"
    with page.expect_response("**/query_records") as reply:
        assert run(page, ids % "1") == [1]
    assert reply.value.json()["records"] == [{"id": 1, "n": 1}]
    assert [run(page, ids % term) for term in ("'1'", "null", "undefined", "NaN", "{}")] == [
        [2],
        [3],
        [4],
        [],
        [],
    ]


def test_a_table_too_large_for_lambda_comes_whole(page):
    # Random text does not compress, so one upload cannot hold all these rows either.
    script = """
        const bytes = () => crypto.getRandomValues(new Uint8Array(2925));
        const noise = () => "x" + btoa(String.fromCharCode(...bytes()));
        const cells = Array.from({ length: 1620 }, noise);
        const lines = cells.slice(0, 1540).map((a) => `${a},1`);
        await storage.importCsv("big", ["a,n", ...lines].join("\\n"));
        for (const a of cells.slice(1540)) await storage.createRecord("big", { a, n: 1 });
        const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
        const csv = await (await storage.exportCsv("big")).text();
        const records = cells.map((a, at) => ({ id: at + 1, a, n: 1 }));
        return [
            same(await storage.readRecords("big"), records),
            same(await storage.readRecords("big", { n: 1 }), records),
            same(await storage.getColumn("big", "a"), cells),
            csv === "id,a,n\\n" + cells.map((a, at) => `${at + 1},${a},1\\n`).join(""),
        ];
    """
    uploads, pages = requests_to(page, "import_csv"), requests_to(page, "query_records")
    redirects = []
    page.on("response", lambda reply: reply.status == 303 and redirects.append(reply))
    assert run(page, script) == [True] * 4
    assert uploads[0].headers["content-encoding"] == "gzip"
    assert (len(redirects), len(pages)) == (3, 4)


@pytest.mark.parametrize(
    ("status", "kind", "attempts"),
    [
        (503, "BUSY", 2),
        (429, "RATE_LIMITED", 2),
        (503, "OUTCOME_UNKNOWN", 1),
        (502, None, 1),
        (0, None, 1),
    ],
)
def test_a_write_is_retried_only_when_nothing_was_applied(project, page, status, kind, attempts):
    def fail(route):
        body = json.dumps({"msg": "No.", "type": kind}) if kind else "<html>"
        return (
            route.fulfill(status=status, body=body, headers={"Retry-After": "7"})
            if status
            else route.abort()
        )

    page.route("**/increment_key_value", fail, times=1)
    sent = requests_to(page, "increment_key_value")
    outcome = run(page, "return storage.incrementKeyValue('votes').catch((error) => error.name)")
    assert len(sent) == attempts
    if attempts == 1:
        assert outcome == "DatablockError"
    else:
        assert outcome == project.call("get_key_value", key="votes") == 1
        assert 7000 <= page.evaluate("pauses[0]") <= 7500


def test_a_read_is_retried_after_any_server_failure(page):
    page.route("**/get_key_value?*", lambda route: route.fulfill(status=502), times=2)
    assert run(page, "await storage.setKeyValue('k', 5); return storage.getKeyValue('k')") == 5


def test_record_events_are_reported_once_each_even_across_a_reset(page):
    script = """
        const events = [];
        await storage.importCsv("t", "n\\n1\\n2");
        initBlocks(storage, { recordEvents: true })
            .onRecordEvent("t", (record, type) => events.push([type, record]), true);
        await until(() => events.length === 2);
        await storage.createRecord("t", { n: 3 });
        await storage.updateRecord("t", { id: 1, n: 0 });
        await storage.deleteRecord("t", { id: 2 });
        await until(() => events.length === 5);
        await storage.importCsv("t", "n\\n0");
        await until(() => events.length === 6);
        storage.resetRecordListener();
        await storage.createRecord("t", {});
        const heardAfterwards = [];
        storage.onRecordEvent("t", (record) => heardAfterwards.push(record), console.warn, true);
        await until(() => heardAfterwards.length === 2);
        await storage.createRecord("t", {});
        await until(() => heardAfterwards.length === 3);
        return ["onRecordEvent" in blocks, events];
    """
    assert run(page, script) == [
        False,
        [
            ["create", {"id": 1, "n": 1}],
            ["create", {"id": 2, "n": 2}],
            ["create", {"id": 3, "n": 3}],
            ["update", {"id": 1, "n": 0}],
            ["delete", {"id": 2}],
            ["delete", {"id": 3}],
        ],
    ]


def test_a_pages_writes_keep_their_order_and_share_requests(project, page):
    sent = requests_to(page, f"{project.channel}/")
    script = """
        const writes = [];
        for (let n = 1; n <= 120; n++) {
            writes.push(storage.createRecord("t", { n }), storage.setKeyValue("last", n));
        }
        return (await Promise.all(writes)).filter(Boolean).map((record) => record.id - record.n);"""
    assert run(page, script) == [0] * 120
    assert project.call("get_key_values") == {"last": 120} and len(sent) == 6


def test_one_bad_write_among_many_fails_alone(project, page):
    script = """const writes = [
            storage.createRecord("t", { n: 1 }), storage.createRecord("t", { n: [] }),
            storage.updateRecord("t", { id: 9 }), storage.incrementKeyValue("k"),
            storage.writeBatch([{ op: "patch", table_name: "t", id: 1, add: { n: 1 } }]),
            storage.deleteRecord("t", { id: 1 }), storage.incrementKeyValue("k"),
            storage.setKeyValue(7, 1), storage.createRecord("t", { n: 3 }),
        ];
        return Promise.all(writes.map((it) => it.catch((error) => error.type)));"""
    first, patched, last = {"id": 1, "n": 1}, [{"id": 1, "n": 2}], {"id": 2, "n": 3}
    assert run(page, script) == [first, "INVALID_RECORD", None, 1, patched, True, 2, None, last]
    assert project.records("t") == [last]


def test_blocks_check_their_arguments_and_warn(page):
    script = """return [
        await blocks.setKeyValueSync("k", 1), await blocks.getKeyValueSync("k"),
        await blocks.setKeyValueSync("k", "x".repeat(5000)),
        await blocks.createRecord("t", { id: 1 }), await blocks.deleteRecord("t", {}),
        await blocks.getColumn("t", "n"),
        await called((done) => blocks.createRecord("t", { n: 1 }, done)),
        await called((done) => blocks.updateRecord("t", { id: 2 }, done)),
        await blocks.getColumn("t", "n"), await blocks.getColumn("t", "m"),
        warnings.map((text) => text.split("(")[0]),
    ]"""
    warned = ["setKeyValueSync", "createRecord", "deleteRecord", "getColumn", "getColumn"]
    assert run(page, script) == [
        True,
        1,
        False,
        None,
        None,
        [],
        [{"id": 1, "n": 1}],
        [None, False],
        [1],
        [],
        warned,
    ]


def test_blocks_refuse_the_601st_call_in_a_minute_without_sending_it(page):
    script = """
        let sent = 0;
        const counter = { getKeyValue: async () => sent++ };
        const limited = initBlocks(counter, { warn: (text) => warnings.push(text) });
        await Promise.all(Array.from({ length: 601 }, () => limited.getKeyValue("k")));
        return [sent, warnings.length];
    """
    assert run(page, script) == [600, 1]


def test_a_long_whole_number_survives_an_edit_beside_it(project, page):
    long = 9007199254740993
    project.call("create_record", table_name="t", record_json={"code": long, "n": 1})
    project.call("set_key_value", key="k", value={"codes": [long, 1], "n": 1})
    project.call("set_key_value", key="count", value=long)
    script = """
        const [record] = await storage.readRecords("t");
        await storage.updateRecord("t", { ...record, n: 2 });
        const { codes } = await storage.getKeyValue("k");
        await storage.setKeyValue("k", { codes: codes.reverse(), n: 2 });
        await storage.incrementKeyValue("count", 2);
        await storage.createRecord("t", { code: 9007199254740995n });
        const found = await storage.readRecords("t", { code: record.code });
        const added = storage.updateRecord("t", { ...record, code: record.code + 2 });
        return [found.length, await added.catch((error) => error.msg)];"""
    found, refusal = run(page, script)
    assert found == 1 and str(long) in refusal
    assert project.records("t") == [{"id": 1, "code": long, "n": 2}, {"id": 2, "code": long + 2}]
    assert project.call("get_key_values") == {"k": {"codes": [1, long], "n": 2}, "count": long + 2}


def test_a_query_that_cannot_be_understood_is_refused_but_read_records_is_lenient(project, page):
    project.import_csv("t", "n\n1\n")
    script = """
        const queries = [
            { orderBy: "n" }, { filter: [] }, { order_by: "nn" },
            { where: [["n", "=", undefined]] }, { where: [["n", ">", NaN]] },
        ];
        const refusals = queries.map((query) => storage.queryRecords("t", query));
        refusals.push(storage.incrementKeyValue("k", NaN));
        const messages = await Promise.all(refusals.map((it) => it.catch((error) => error.msg)));
        return [messages, await storage.readRecords("t", { nn: 1 })];"""
    messages, records = run(page, script)
    for message, word in zip(messages, ["orderBy", "filter", "nn", "undefined", "NaN", "NaN"]):
        assert isinstance(message, str) and word in message
    assert records == []


def test_a_record_is_read_by_its_id_and_records_are_aggregated(page):
    script = """await storage.importCsv("t", "kind,mass\\ncat,4\\ndog,9\\ncat,5\\n");
        const [measures, where] = [[["count"], ["mean", "mass"]], [["mass", "=", NaN]]];
        const failure = (error) => error.message;
        return [
            await storage.getRecord("t", 2),
            await called((done) => storage.getRecord("t", 9, done)),
            (await storage.aggregateRecords("t", { measures, group_by: ["kind"] })).groups,
            await storage.aggregateRecords("t", { measures, where }).catch(failure),
        ]"""
    assert run(page, script) == [
        {"id": 2, "kind": "dog", "mass": 9},
        [None],
        [{"key": ["cat"], "values": [2, 4.5]}, {"key": ["dog"], "values": [1, 9]}],
        'The column "mass" cannot be tested with NaN.',
    ]


def test_a_table_too_large_for_one_reply_is_exported_in_pages(page):
    refusal = {"type": "TABLE_TOO_LARGE", "reason": "TABLE_TOO_LARGE", "msg": "Too large."}
    page.route("**/export_csv?*", lambda route: route.fulfill(status=400, json=refusal))
    lines = [f"{n},{'x' * 3_000}\n" for n in range(1, 801)]
    script = """await storage.importCsv("t", argument);
        return (await storage.exportCsv("t")).text();"""
    pages, csv = requests_to(page, "query_records"), "id,text\n" + "".join(lines)
    assert run(page, script, csv) == csv and len(pages) == 2
