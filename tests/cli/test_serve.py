import json
import os
import re
import socket
import stat

from support import ENV, datablock, serving

NO_SECRET = {name: value for name, value in ENV.items() if name != "DATABLOCK_SECRET"}


def test_the_printed_curl_line_works(server):
    path = re.search(rf"curl '{server.url}(.*)'", server.welcome)[1]
    status, planets = server.send("GET", path)
    assert (status, planets[:3]) == (200, ["Mercury", "Venus", "Earth"])


def test_a_restart_keeps_the_data_and_the_secret(tmp_path):
    data = tmp_path / "my data é"
    with serving(data, env=NO_SECRET) as server:
        token = server.token("owner")
        server.call("delete_table", table_name="Pets")
    with serving(data, env=NO_SECRET) as server:
        names = server.send("GET", "/datablock_storage/demo/get_table_names", token=token)
    assert names == (200, ["Planets"])
    assert stat.S_IMODE(os.stat(data / "secret").st_mode) == 0o600


def test_each_folder_has_a_secret_of_its_own(tmp_path):
    args = ["token", "--role", "owner", "--channel", "demo", "--data", tmp_path / "other"]
    token = datablock(*args, env=NO_SECRET).stdout.strip()
    with serving(tmp_path / "data", env=NO_SECRET) as server:
        assert server.send("GET", "/datablock_storage/demo/get_key_values", token=token)[0] == 401


def test_a_busy_port_gets_a_plain_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        done = datablock("serve", "--port", port, "--data", tmp_path, check=False)
    assert done.returncode == 1
    assert done.stderr == f"error: Port {port} is in use. Choose another with --port.\n"


def test_an_unusable_folder_gets_a_plain_message(tmp_path):
    (tmp_path / "file").write_text("")
    (tmp_path / "data.sqlite").write_text("This is no database. " * 100)
    for folder, words in [(tmp_path / "file", "Cannot use"), (tmp_path, "Cannot open")]:
        done = datablock("serve", "--port", 0, "--data", folder, check=False)
        assert done.returncode == 1
        assert done.stderr.startswith(f"error: {words} {folder}")


def test_a_running_server_sees_what_the_command_loads(server, tmp_path):
    file = tmp_path / "birds.csv"
    file.write_text("name\nwren\n")
    report = datablock("import", file, "--channel", "demo", "--data", server.data, "--json")
    assert json.loads(report.stdout)["records"] == 1
    assert server.call("read_records", table_name="birds") == [{"id": 1, "name": "wren"}]


def test_a_file_that_is_not_utf8_is_refused_with_advice(tmp_path):
    file = tmp_path / "lakes.csv"
    file.write_bytes("lake\nZürich\n".encode("cp1252"))
    done = datablock("import", file, "--channel", "c", "--data", tmp_path / "data", check=False)
    assert done.returncode == 1
    assert "Line 2: the file is not UTF-8. Name its encoding" in done.stderr
    assert 'in the option encoding, or save it as "CSV UTF-8"' in done.stderr


def test_text_among_numbers_gets_a_warning(tmp_path):
    file = tmp_path / "lakes.csv"
    file.write_text("lake,area\nComo,146\nSuperior,vast\nTahoe,490\n")
    for command in [("import", file, "--channel", "c"), ("library", "publish", "Lakes", file)]:
        done = datablock(*command, "--data", tmp_path / "data")
        assert 'but has text in 1 of its cells, such as "vast" on line 3' in done.stderr


def commands(*words):
    """Each command that has no subcommands, with its help."""
    text = datablock(*words, "--help").stdout
    listed = text.partition("Commands:")[2].partition("Options:")[0]
    names = set(re.findall(r"^  (\w[\w-]*)", listed, re.MULTILINE)) - {"help"}
    if not names:
        yield " ".join(words), text
    for name in names:
        yield from commands(*words, name)


def test_help_has_examples_a_version_and_completions():
    helps = dict(commands())
    assert {"serve", "library publish", "migrate firebase"} < set(helps)
    assert [command for command, text in helps.items() if "Example" not in text] == []
    assert re.fullmatch(r"datablock \d+\.\d+\.\d+\n", datablock("--version").stdout)
    assert "--no-rate-limit" in datablock("completions", "bash").stdout
