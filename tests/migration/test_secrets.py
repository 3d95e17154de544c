"""`datablock migrate secrets`."""

import base64
import json

import pytest
from commands import Copying
from secret_manager import serving_secrets

from network import Response
from support import datablock

MARK = b"s3cr3t"


@pytest.fixture
def manager():
    with serving_secrets() as running:
        yield running


@pytest.fixture
def secrets(manager, aws, tmp_path):
    class Quiet(Copying):
        def attempt(self, *args):
            done = super().attempt(*args)
            kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
            assert MARK not in (done.stdout + done.stderr).encode() + kept
            return done

    env = aws.env() | {"SECRET_MANAGER_EMULATOR_HOST": manager.url}
    return Quiet(["secrets", "garden", "--to", "garden/keys/"], env, tmp_path)


def parameters(aws):
    pages = (
        aws.client("ssm")
        .get_paginator("get_parameters_by_path")
        .paginate(Path="/garden/keys", WithDecryption=True)
    )
    found = [it for page in pages for it in page["Parameters"]]
    assert {it["Type"] for it in found} <= {"SecureString"}
    return {it["Name"].removeprefix("/garden/keys/"): it["Value"].encode() for it in found}


def test_what_fits_is_copied_and_the_rest_is_named(manager, secrets, aws):
    fitting = {"plain": MARK, "lines": MARK + " é\n".encode(), "full": MARK.ljust(4_096, b".")}
    encoded = {"binary": MARK + b"\xff", "template": b"{{" + MARK + b"}}"}
    unfit = {
        "empty": b"",
        "disabled": None,
        "large": MARK.ljust(4_097, b"."),
        "huge": MARK.ljust(8_193, b"."),
    }
    manager.secrets = fitting | encoded | unfit
    secrets.run("--dry-run", copied=5, left_out=4)
    assert parameters(aws) == {}

    notes = {it["key"]: it["problem"] for it in secrets.run(copied=5, left_out=4)["notes"]}
    assert parameters(aws) == fitting | {
        f"{name}.base64": base64.b64encode(it) for name, it in encoded.items()
    }
    causes = {"binary": "binary.base64", "template": "template.base64", "empty": "empty"}
    causes |= {"disabled": "DISABLED", "large": "--advanced", "huge": "8193 bytes"}
    assert {
        name: cause for name, cause in causes.items() if cause in notes.pop(name)
    } == causes and not notes
    secrets.run("--advanced", "--skip", "empty,disabled,huge", copied=1, unchanged=5)
    assert aws.calls["operator"].count("ssm:PutParameter") == 6


def test_later_runs_follow_changes_and_leave_what_others_wrote(manager, secrets, aws):
    manager.secrets = dict.fromkeys(["a", "b", "c", "d", "e"], MARK)
    secrets.run(copied=5)
    for name in "a", "mine":
        aws.client("ssm").put_parameter(
            Name=f"/garden/keys/{name}", Value="mine", Type="SecureString", Overwrite=True
        )
    manager.secrets = {"a": MARK + b"2", "b": MARK + b"2", "c": b"\xff", "d": MARK}
    secrets.run(copied=2, unchanged=1, changed_here=1, orphaned=1)
    manager.secrets["b"] = MARK + b"3"
    secrets.run("--delete", copied=1, unchanged=2, changed_here=1, deleted=1)
    assert parameters(aws) == {
        "a": b"mine",
        "mine": b"mine",
        "b": MARK + b"3",
        "c.base64": b"/w==",
        "d": MARK,
    }
    manager.secrets = {}
    assert "--confirm-loss" in secrets.attempt("--delete").stderr


def test_throttling_damage_and_refusals_lose_and_show_nothing(manager, secrets, aws, tmp_path):
    manager.secrets = dict.fromkeys(["a", "b", "c"], MARK)
    faults, damaged = [429, None, 503], [True]
    manager.fault = lambda: faults and faults.pop(0)
    manager.damage = lambda value: value[::-1] if damaged and damaged.pop() else value
    refusals = ["ValidationException", "ThrottlingException"]

    def refuse(actions, body):
        if actions == {"ssm:PutParameter"} and refusals:
            return Response(
                400, {}, json.dumps({"__type": refusals.pop(), "message": body.decode()}).encode()
            )

    aws.fault = refuse
    secrets.run(copied=2, left_out=1)
    assert "1 left out" in datablock("migrate", "status", cwd=tmp_path).stdout
    manager.accepts = lambda _: False
    assert "has expired" in secrets.attempt().stderr
    assert "failed" in datablock("migrate", "status", cwd=tmp_path).stdout
    manager.accepts = lambda _: True
    secrets.run(copied=1, unchanged=2)
    assert parameters(aws) == manager.secrets


def test_killed_at_any_point_the_next_run_ends_the_same(manager, secrets, aws):
    manager.secrets = {f"s{number}": MARK for number in range(12)}
    for puts in 1, 4, 8:
        with secrets.start("--every", "1h") as run:
            run.until(lambda puts=puts: aws.calls["operator"].count("ssm:PutParameter") >= puts)
    assert secrets.attempt().returncode == 0
    manager.secrets = dict.fromkeys(manager.secrets, MARK + b"2")
    secrets.run(copied=12)
    assert parameters(aws) == manager.secrets


@pytest.mark.parametrize("prefix", ["/", "/aws/x", "SSM-keys", "/a b", "/a" * 15])
def test_a_prefix_that_parameter_store_would_refuse(secrets, tmp_path, prefix):
    done = Copying(["secrets", "garden", "--to", prefix], secrets.env, tmp_path).attempt()
    assert (done.returncode, "--to" in done.stderr) == (2, True)
