"""A real MariaDB or MySQL server, and a proxy that can break or watch a connection to it."""

import getpass
import itertools
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import pymysql
from commands import background
from pymysql.constants import CLIENT

from network import free_port, wait_until
from support import ENV, ROOT, datablock, lacking

SAMPLE = ROOT / "tests/fixtures/mysql"
SQL = (SAMPLE / "sample.sql").read_text()
SCHEMA = SQL[: SQL.index("INSERT INTO")]
PASSWORD = "p@ss/w:rd"
# Defaults under which a client that trusted them would read wrongly.
UNHELPFUL = ["--transaction-isolation=READ-COMMITTED", "--character-set-server=latin1"]
names = (f"site{number}" for number in itertools.count())


def program(*candidates):
    """`MYSQL_HOME` names another installation than that on the path."""
    home = os.environ.get("MYSQL_HOME")
    path = f"{home}/bin" if home else f"{os.environ['PATH']}:/usr/sbin"
    found = (shutil.which(name, path=path) for name in candidates)
    return next(filter(None, found), None) or lacking("MariaDB or MySQL")


class MySql:
    def __init__(self, port, socket_file, is_mariadb):
        self.port, self.socket_file, self.is_mariadb = port, socket_file, is_mariadb

    def connect(self, database=None):
        options = {"autocommit": True, "client_flag": CLIENT.MULTI_STATEMENTS, "ssl_disabled": True}
        options["init_command"] = "SET sql_select_limit = 1000000"
        return pymysql.connect(
            unix_socket=self.socket_file, user="root", database=database, **options
        )

    def run(self, sql, *values, database=None):
        with self.connect(database) as connection, connection.cursor() as cursor:
            cursor.execute(sql, values or None)
            rows = cursor.fetchall()
            while cursor.nextset():
                pass
            return list(rows)

    def create(self, sql=SQL):
        self.run(f"CREATE DATABASE {(name := next(names))}")
        self.run(sql, database=name)
        return Database(self, name)


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name

    def url(self, port=None, host="127.0.0.1"):
        return f"mysql://reader@{host}:{port or self.server.port}/{self.name}"

    def run(self, sql, *values):
        """A table's name may be `$records`, for short."""
        return self.server.run(sql.replace("$", "datablock_storage_"), *values, database=self.name)

    def load(self, sql):
        """With the server's own client, as an operator would."""
        client = [
            program("mariadb", "mysql"),
            "--no-defaults",
            f"--socket={self.server.socket_file}",
            "--user=root",
        ]
        return subprocess.run(
            [*client, self.name], input=sql.encode(), capture_output=True, check=False
        )


@contextmanager
def serving_mysql(folder, *options):
    daemon = program("mariadbd", "mysqld")
    server = MySql(free_port(), str(folder / "socket"), daemon.endswith("mariadbd"))
    common = [
        "--no-defaults",
        f"--datadir={folder / 'data'}",
        f"--tmpdir={folder}",
        f"--user={getpass.getuser()}",
    ]
    if server.is_mariadb:
        install = [
            program("mariadb-install-db"),
            *common,
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
        ]
    else:
        install, options = (
            [daemon, *common, "--initialize-insecure"],
            ["--mysqlx=OFF", *(options or ["--tls-version="])],
        )
    subprocess.run(install, check=True, capture_output=True)
    listen = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={server.socket_file}"]
    with background([*common, *listen, *UNHELPFUL, *options], ENV, folder, daemon):

        def is_up():
            with suppress(pymysql.OperationalError):
                return server.run("SELECT 1")

        wait_until(is_up, "MySQL")
        server.run("CREATE USER reader IDENTIFIED BY %s; GRANT SELECT ON *.* TO reader", PASSWORD)
        server.run("SET GLOBAL sql_select_limit = 2")
        yield server


class Proxy:
    def __init__(self, port):
        self.port, self.received = port, 0
        self.on_query = lambda query: None
        self.breaks = lambda received: False
        """Whether to drop the connection, in place of passing on the bytes up to this count."""

    def pump(self, source, sink, is_reply):
        with suppress(OSError):
            while data := source.recv(1024):
                if is_reply:
                    self.received += len(data)
                    if self.breaks(self.received):
                        break
                else:
                    self.on_query(data)
                sink.sendall(data)
        for side in (source, sink):
            with suppress(OSError):
                side.shutdown(socket.SHUT_RDWR)
        source.close()


@contextmanager
def proxy_to(server):
    def accept():
        with suppress(OSError):
            while True:
                near, far = (
                    listener.accept()[0],
                    socket.create_connection(("127.0.0.1", server.port)),
                )
                for way in ((near, far, False), (far, near, True)):
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=proxy.pump, args=way, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = Proxy(listener.getsockname()[1])
        threading.Thread(target=accept, daemon=True).start()
        yield proxy
        listener.shutdown(socket.SHUT_RDWR)


class FromMySql:
    """`migrate mysql`, into a data folder."""

    def __init__(self, database, data, folder):
        self.database, self.data, self.folder = database, data, folder
        self.env, self.channels = ENV | {"MYSQL_PWD": PASSWORD}, SAMPLE / "sample.channels.csv"

    def only(self, pairs):
        self.channels = self.folder / "channels.csv"
        self.channels.write_text(
            "project_id,channel_id\n" + "".join(f"{n},{it}\n" for n, it in pairs.items())
        )

    def arguments(self, url=None):
        return [
            "migrate",
            "mysql",
            url or self.database.url(),
            "--channels",
            self.channels,
            "--data",
            self.data,
        ]

    def attempt(self, *args, url=None):
        return datablock(
            *self.arguments(url), "--json", *args, env=self.env, cwd=self.folder, check=False
        )

    def run(self, *args, url=None, **expected):
        done = self.attempt(*args, url=url)
        assert done.returncode == 0, done.stderr
        summary = json.loads(done.stdout)
        assert {name: summary[name] for name in expected} == expected
        return summary

    def assert_refused(self, cause, *args, url=None):
        done = self.attempt(*args, url=url)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
        assert PASSWORD not in done.stdout + done.stderr

    def report(self):
        return [
            json.loads(line)
            for line in (self.folder / "migration-report.jsonl").read_text().splitlines()
        ]

    def project(self, *args, **options):
        return datablock("project", *args, "--data", self.data, **options)
