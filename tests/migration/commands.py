"""Running the migrations, to their end or in the background."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

from network import wait_until
from support import BINARY, ENV, datablock

COUNTS = ("created", "updated", "deleted", "changed_here", "left_out")
COPY_COUNTS = ("copied", "unchanged", "deleted", "orphaned", "changed_here", "left_out")


class Background:
    def __init__(self, process, log):
        self.process, self.log = process, log

    def output(self):
        return self.log.read_text()

    def until(self, is_done, what="the command"):
        def ready():
            assert self.process.poll() is None, self.output()
            return is_done()

        wait_until(ready, what)

    def says(self, words, times=1):
        self.until(lambda: self.output().count(words) >= times, words)


@contextmanager
def background(arguments, env, folder, program=BINARY):
    """It is killed at the end."""
    log = folder / f"background-{len(list(folder.glob('background-*')))}.log"
    command = [program, *map(str, arguments)]
    with log.open("w") as out:
        options = {"env": env, "cwd": folder, "stdout": out, "stderr": out, "process_group": 0}
        with subprocess.Popen(command, **options) as process:
            try:
                yield Background(process, log)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def checked(done, names, counts):
    """The report of a run whose counts must be zero but for those given."""
    assert done.returncode == (1 if counts.get("left_out") else 0), done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert {name: report[name] for name in names if report[name]} == counts, report["notes"]
    return report


class Copying:
    """`migrate files` or `migrate secrets`."""

    def __init__(self, arguments, env, folder):
        self.arguments, self.env, self.folder = ["migrate", *arguments], env, folder

    def attempt(self, *args):
        return datablock(*self.arguments, *args, env=self.env, cwd=self.folder, check=False)

    def run(self, *args, **counts):
        return checked(self.attempt("--json", *args), COPY_COUNTS, counts)

    def start(self, *args):
        return background([*self.arguments, *args], self.env, self.folder)


class Migration:
    """`migrate firestore`, into a local server's store."""

    def __init__(self, firestore, server, folder):
        self.firestore, self.server, self.folder = firestore, server, folder
        self.env = ENV | {"FIRESTORE_ACCESS_TOKEN": "ya29.token"}

    def arguments(self, url=None, channel="garden"):
        url = url or self.firestore.url
        return ["migrate", "firestore", url, "--channel", channel, "--data", self.server.data]

    def attempt(self, *args, **where):
        arguments = self.arguments(**where)
        return datablock(*arguments, *args, env=self.env, cwd=self.folder, check=False)

    def run(self, *args, url=None, **counts):
        return checked(self.attempt("--json", *args, url=url), COUNTS, counts)

    def start(self, *args):
        return background([*self.arguments(), *args], self.env, self.folder)

    @contextmanager
    def watching(self, *args):
        with self.start("--watch", *args) as watch:
            watch.says("billed reads")
            yield watch

    def call(self, route, table, **params):
        return self.server.call(route, "garden", table_name=table, **params)

    def records(self, table):
        """By their paths. A table that is not there has none."""
        if table not in self.server.call("get_table_names", "garden"):
            return {}
        records = self.call("read_records", table)
        by_path = {record.get("_path", record["id"]): record for record in records}
        assert len(by_path) == len(records), "a document has two records"
        return by_path

    def heights(self):
        return {path: record.get("height") for path, record in self.records("plants").items()}

    def assert_refused(self, cause, *args, **where):
        done = self.attempt(*args, **where)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr

    def undo(self):
        self.server.call("undo", "garden", id=self.server.call("get_undo_points", "garden")[0]["id"])

    def edit(self, table, path, **cells):
        record = self.records(table)[path] | cells
        self.call("update_record", table, record_id=record["id"], record_json=record)


def plant(firestore, count, start=0, **more):
    """Gives each one's height."""
    heights = {f"plants/p{number:03}": number for number in range(start, start + count)}
    bed = {"row": 1, "place": 2}
    firestore.write({path: {"height": it, "bed": bed} | more for path, it in heights.items()})
    return heights
