"""`datablock library`, as an author runs it. Every source is a server of the test's own."""

import json
import os
import pty
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import ENV, datablock, samples, serving

LAKES = "lake,depth\nBaikal,1642\nComo,425\nErie,64\n"
CHART = {
    "feed": {
        "entry": [
            {"im:name": {"label": "First Light"}, "im:artist": {"label": "The Larks"}},
            {"im:name": {"label": "1999"}, "im:artist": {"label": "Nightjar"}},
        ]
    }
}


class Library:
    def __init__(self, data):
        self.data = data

    def run(self, *args, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        return datablock("library", *args, "--data", self.data, **options)

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)

    def refusal(self, *args, **options):
        done = self.run(*args, check=False, **options)
        assert done.returncode != 0, done.stdout
        return done.stderr

    def file(self, text):
        path = self.data.with_suffix(".csv")
        path.write_text(text)
        return path

    def publish(self, name, text, *args):
        return self.json("publish", name, self.file(text), *args)

    def reviewed(self, name):
        """The option that names the draft, as `diff` gives it."""
        return self.run("diff", name).stderr.split()[-2:]

    def answer(self, keys, *args):
        """Runs a command at a terminal, and gives what it asked."""
        keyboard, terminal = pty.openpty()
        os.write(keyboard, keys)
        done = self.run(*args, stdin=terminal, check=False)
        os.close(keyboard)
        os.close(terminal)
        return done.stderr

    def contents(self):
        """Each dataset's current content, by name."""
        names = [dataset["name"] for dataset in self.json("list")["datasets"]]
        return {name: self.json("versions", name)["versions"][0]["content"] for name in names}

    def add_follower(self, name):
        with serving(self.data) as server:
            server.call("add_shared_table", table_name=name)


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "staging")


@pytest.fixture
def production(tmp_path):
    return Library(tmp_path / "production")


@pytest.fixture
def site(tmp_path):
    """A folder, and the address that serves it."""
    folder = tmp_path / "site"
    folder.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_publish_review_diff_roll_back_and_retire(library):
    assert library.publish("Lakes", LAKES, "--category", "Water")["version"] == 1
    assert library.publish("Lakes", LAKES.replace("425", "410"), "--draft")["version"] == 1
    assert library.run("diff", "Lakes", "--key", "lake").stdout.splitlines() == [
        "Rows: 0 added, 0 removed, 1 changed, 2 the same.",
        'Cells changed in "depth".',
        '< {"id":2,"lake":"Como","depth":425}',
        '> {"id":2,"lake":"Como","depth":410}',
    ]
    assert "waits for review" in library.run("list").stdout
    assert library.json("approve", "Lakes", *library.reviewed("Lakes"))["version"] == 2
    assert library.json("rollback", "Lakes", 1)["version"] == 3
    assert library.json("diff", "Lakes", 1, 3)["unchanged"] == 3
    assert "has no version 9" in library.refusal("rollback", "Lakes", 9)

    library.run("retire", "Lakes")
    assert library.run("list").stdout.splitlines()[1].endswith("retired")
    assert library.json("restore", "Lakes")["retired"] is False


def test_dropping_a_followed_column_needs_a_yes(library):
    library.publish("Ponds", "pond,depth,fish\nMill,2,9\n")
    assert library.publish("Ponds", "pond,depth\nMill,2\n")["version"] == 2
    library.add_follower("Ponds")
    assert "followed by 1 project." in library.run("versions", "Ponds").stdout
    assert "followed by 1 project" in library.run("list", "--followers").stdout

    narrow = library.file("pond\nMill\n")
    loss = '"Ponds" is followed by 1 project, and would lose "depth".'
    assert loss in library.refusal("publish", "Ponds", narrow)
    for answer, version in [(b"\n", 2), (b"y\n", 3)]:
        assert f"{loss} Go on? [y/N]" in library.answer(answer, "publish", "Ponds", narrow)
        assert library.json("versions", "Ponds")["version"] == version
    assert library.publish("Ponds", "name\nMill\n", "--yes")["version"] == 4

    assert 'would lose "name"' in library.refusal("rollback", "Ponds")
    assert library.json("rollback", "Ponds", "--yes")["version"] == 5
    library.publish("Ponds", "mere\nMill\n", "--draft")
    approve = ["approve", "Ponds", *library.reviewed("Ponds")]
    assert 'would lose "pond"' in library.refusal(*approve)
    assert library.json(*approve, "--yes")["version"] == 6


def test_a_header_with_no_rows_needs_a_yes(library):
    library.publish("Lakes", LAKES)
    empty = library.file("lake,depth\n")
    assert "would have no rows" in library.run("publish", "Lakes", empty, "--dry-run").stdout
    assert "would have no rows" in library.refusal("publish", "Lakes", empty)
    assert library.json("publish", "Lakes", empty, "--yes")["version"] == 2


def test_only_a_draft_that_was_seen_is_approved_or_discarded(library):
    library.publish("Lakes", LAKES, "--draft")
    outdated = library.reviewed("Lakes")
    library.publish("Lakes", "lake\nChad\n", "--draft", "--description", "Shallow", "--yes")
    for command in [("approve", "Lakes"), ("approve", "Lakes", "--yes"), ("discard", "Lakes")]:
        assert "Review the draft" in library.refusal(*command)
        assert "A newer draft has replaced" in library.refusal(*command, *outdated)
    for answer, version in [(b"\n", None), (b"y\n", 1)]:
        asked = library.answer(answer, "approve", "Lakes")
        assert "Chad" in asked and 'Its description becomes "Shallow"' in asked
        assert library.json("versions", "Lakes")["version"] == version


def test_an_address_with_a_key_is_refused(library, site):
    for query in ["key=hunter2", "$$app_token=hunter2"]:
        refusal = library.refusal("source", "Lakes", f"{site[1]}/?{query}", "--every", "1d")
        assert "--secret NAME" in refusal and "hunter2" not in refusal


def test_the_guides_json_source(library, site):
    folder, url = site
    (folder / "top.json").write_text(json.dumps(CHART))
    columns = ["Position=#", "Track Name=im:name.label", "Artist=im:artist.label"]
    mapping = [word for column in columns for word in ["--column", column]]
    source = ["source", "Top Songs", f"{url}/top.json", "--every", "1d", "--needs-review"]
    library.run(*source, "--rows", "feed.entry", "--limit", 50, *mapping)

    def outcomes(*args):
        return [check["outcome"] for check in library.json("refresh", *args)["checks"]]

    assert outcomes("--check-only") == ["available"]
    assert library.json("list")["datasets"][0]["draft"] is None
    assert outcomes() == ["available"]
    assert library.json("diff", "Top Songs")["added"]["samples"] == [
        {"id": 1, "Position": 1, "Track Name": "First Light", "Artist": "The Larks"},
        {"id": 2, "Position": 2, "Track Name": "1999", "Artist": "Nightjar"},
    ]
    library.run("approve", "Top Songs", *library.reviewed("Top Songs"))
    assert outcomes() == []
    assert outcomes("Top Songs") == ["unchanged"]

    (folder / "top.json").unlink()
    assert "Top Songs: The source answered 404" in library.refusal("refresh", "Top Songs")
    assert "failed its last check. The source answered 404" in library.run("list").stdout
    assert library.json("source", "Top Songs", "--remove")["source"] is None


def test_a_key_comes_from_the_environment_and_is_not_exported(library, site, tmp_path):
    folder, url = site
    (folder / "hunter2hunter2").write_text(LAKES)
    library.run("source", "Lakes", url + "/{secret}", "--every", "1h", "--secret", "lakes")
    assert "DATABLOCK_KEY_127_0_0_1_LAKES is not set" in library.refusal("refresh")
    env = {**ENV, "DATABLOCK_KEY_127_0_0_1_LAKES": "hunter2hunter2"}
    assert "updated" in library.run("refresh", "Lakes", env=env).stdout
    library.run("export", tmp_path / "out")
    written = files(tmp_path / "out") | files(library.data)
    assert not any(b"hunter2" in content for content in written.values())


def test_serve_checks_what_is_due(library, site):
    folder, url = site
    (folder / "ponds.csv").write_text(LAKES)
    library.run("source", "Ponds", f"{url}/ponds.csv", "--every", "1h")
    with serving(library.data) as server:
        statuses = (server.call("get_dataset", role="librarian", name="Ponds") for _ in range(5000))
        assert next(it for it in statuses if it["last_check"])["version"] == 1


def test_export_and_seed_carry_the_library_exactly(library, production, tmp_path):
    out, back = tmp_path / "out", tmp_path / "back"
    library.publish("Lakes: A & B (1/2)", LAKES, "--description", "Deep", "--category", "Water")
    library.publish("lakes a b 1 2", 'n\n"""5"""\n=1+1\n"two\nlines"\n')
    library.publish("🌊", '[{"a": null}, {"b": ""}]')
    library.publish("Old", "n\n1\n")
    library.run("retire", "Old")
    library.run("source", "🌊", "--pushed", "--every", "36h")
    library.run("export", out)
    assert sorted(path.suffix for path in files(out / "datasets")) == [*[".csv"] * 3, ".json"]

    assert "4 of 4 datasets would change" in production.run("seed", out, "--dry-run").stdout
    assert not production.data.exists()
    production.run("seed", out)
    assert production.contents() == library.contents()
    assert production.run("seed", out).stdout == "Nothing to change.\n"
    production.run("export", back)
    assert files(back) == files(out)
    datablock("verify", "--data", production.data)

    library.publish("🌊", "a,b\n1,2\n3,4\n")
    library.run("export", out)
    assert [path.suffix for path in files(out / "datasets")] == [".csv"] * 4


def test_real_datasets_are_exported_as_csv_and_come_back(library, production, tmp_path):
    for file in samples().glob("*.csv"):
        library.run("publish", file.stem, file)
    library.run("export", tmp_path / "out")
    assert {path.suffix for path in files(tmp_path / "out/datasets")} == {".csv"}
    production.run("seed", tmp_path / "out")
    assert production.contents() == library.contents()


def test_seeding_never_puts_older_rows_over_a_live_dataset(library, production, tmp_path):
    out = tmp_path / "out"

    def seed():
        library.run("export", out)
        steps = production.json("seed", out, "--yes")["datasets"]
        return {step["name"]: step["rows"] for step in steps}

    for each, text in [(library, "high\n1\n"), (production, "high\n2\n")]:
        each.publish("Static", text)
        each.publish("Weather", text)
    production.run("source", "Weather", "--pushed", "--every", "1d")
    assert seed() == {"Static": "changed", "Weather": "kept"}

    # Staging's rows are newer than production's, but production has heard from its job since.
    library.publish("Weather", "high\n3\n")
    production.publish("Weather", "high\n2\n")
    assert seed()["Weather"] == "kept"

    library.publish("Weather", "high\n4\n")
    assert seed()["Weather"] == "changed"
    assert production.json("versions", "Weather")["source"]["every"] == "1d"

    production.publish("Weather", "high\n5\n")
    index = json.loads((out / "datasets.json").read_text())
    for as_of in [None, "2999-01-01T00:00:00Z"]:
        index[1]["as_of"] = as_of
        (out / "datasets.json").write_text(json.dumps(index))
        assert production.json("seed", out)["datasets"][1]["rows"] == "kept"


@pytest.mark.parametrize(
    ("later", "loss"),
    [
        (["publish", "lake,depth\nChad,11\n"], "has newer rows here"),
        (["publish", LAKES, "--description", "Deeper"], "manifest here was edited after"),
        (["retire"], "would be restored"),
    ],
)
def test_seeding_an_older_export_needs_a_yes(library, production, tmp_path, later, loss):
    old, new = tmp_path / "old", tmp_path / "new"
    library.publish("Lakes", LAKES, "--description", "Deep")
    library.run("export", old)
    production.run("seed", old)
    command, *args = later
    if command == "publish":
        library.publish("Lakes", *args)
    else:
        library.run(command, "Lakes")
    library.run("export", new)
    production.run("seed", new)

    assert loss in production.run("seed", old, "--dry-run").stdout
    assert loss in production.refusal("seed", old)
    assert production.run("seed", new).stdout == "Nothing to change.\n"
    production.run("seed", old, "--yes")
    assert production.run("seed", old).stdout == "Nothing to change.\n"


def test_an_edited_folder_is_seeded_unless_it_goes_back_or_loses_something(library, tmp_path):
    out = tmp_path / "out"
    library.publish("Lakes", LAKES)
    library.run("export", out)
    [file] = (out / "datasets").iterdir()
    file.write_text(LAKES.replace("425", "410"))
    assert library.json("seed", out)["datasets"][0]["rows"] == "changed"
    for text, loss in [(LAKES, "go back to the rows of version 1"), ("lake\n", "have no rows")]:
        file.write_text(text)
        assert loss in library.refusal("seed", out)

    library.run("source", "Lakes", "--pushed", "--every", "1d")
    library.run("export", out)
    library.run("source", "Lakes", "--pushed", "--every", "1d", "--needs-review")
    assert "has another source here" in library.refusal("seed", out)
    assert library.json("versions", "Lakes")["version"] == 2


def test_seeding_keeps_what_is_only_here_and_asks_about_columns(library, production, tmp_path):
    out = tmp_path / "out"
    production.publish("Ponds", "pond,depth\nMill,2\n")
    production.publish("Seas", "sea\nAral\n", "--category", "Salt")
    production.add_follower("Ponds")
    library.publish("Ponds", "pond\nMill\n", "--category", "Fresh")
    library.run("export", out)

    assert 'would lose "depth"' in production.refusal("seed", out)
    assert production.json("versions", "Ponds")["version"] == 1
    assert "Seas" in production.json("seed", out, "--yes")["only_here"]
    assert production.json("seed", out)["manifest_changed"] is False
    production.run("export", out)
    categories = json.loads((out / "manifest.json").read_text())["categories"]
    assert [(c["name"], c["datasets"]) for c in categories] == [
        ("Fresh", ["Ponds"]),
        ("Salt", ["Seas"]),
    ]


def test_a_seed_reads_an_authors_files_as_publish_does(library, production, tmp_path):
    out = tmp_path / "out"
    library.publish("Lakes", LAKES)
    library.run("export", out)
    [file] = (out / "datasets").iterdir()
    rows = [("Baikal", 1642), ("Como", 425), ("Erie", 64)]
    for text, warning in [
        (json.dumps([{"lake": lake, "depth": depth} for lake, depth in rows]), ""),
        ("\ufeffDeep lakes\r\n" + LAKES.replace(",", ";").replace("\n", "\r\n"), "as a title"),
    ]:
        file.write_text(text)
        assert warning in production.run("seed", out).stderr
        assert production.contents() == library.contents()


@pytest.mark.parametrize(
    ("entry", "content", "cause"),
    [
        ({"file": "b.csv"}, "a,b\n1,2,3\n", "b.csv: Line 2"),
        ({"file": "b.csv"}, "<<<<<<< HEAD\nn\n1\n=======\nn\n2\n>>>>>>> new\n", "merge"),
        ({"file": "b.json"}, '{"columns": [], "records": [{"id": 2}, {"id": 2}]}', "Record 2"),
        ({"file": "absent.csv"}, None, "absent.csv"),
        ({"file": "../manifest.json"}, None, "plain name"),
        ({"file": "a.csv", "as_of": "yesterday"}, None, "as_of"),
        ({"file": "a.csv", "retierd": True}, None, "unknown field"),
        ({"file": "a.csv", "name": "A"}, None, "twice"),
        ({}, None, "a file or a source"),
    ],
)
def test_one_bad_file_stops_a_seed_before_it_writes(production, tmp_path, entry, content, cause):
    out = tmp_path / "out"
    (out / "datasets").mkdir(parents=True)
    (out / "manifest.json").write_text('\ufeff{"categories": [], "tables": []}')
    (out / "datasets/a.csv").write_text(LAKES)
    if content:
        (out / "datasets" / entry["file"]).write_text(content)
    index = [{"name": "A", "file": "a.csv"}, {"name": "B", **entry}]
    (out / "datasets.json").write_text(json.dumps(index))
    assert cause in production.refusal("seed", out)
    assert not production.data.exists()
