"""One app's way from Firebase, as `docs/leaving-firebase.md` has it, on the real templates."""

import json
import os
import urllib.request
from contextlib import ExitStack
from datetime import UTC, datetime

from amazon import TABLE, granted, resources
from cognito import ADA, SIGN_INS, USERS, sign_in_stack
from commands import background
from credentials import service_account
from firestore import serving_firestore
from google.auth.credentials import AnonymousCredentials
from google.cloud import firestore as google_firestore
from secret_manager import serving_secrets

from network import free_port
from storage import BUCKET, link, serving_storage
from support import BINARY, ROOT, datablock, serving

GITA = next(case for case in SIGN_INS if case["email"].startswith("gita"))


def test_an_app_moves_whole_and_then_needs_nothing_of_googles(aws, tmp_path, monkeypatch):
    def status(*args):
        done = datablock(
            "migrate", "status", "--table", TABLE, "--json", *args, env=aws.env(), check=False
        )
        report = json.loads(done.stdout)
        assert done.returncode == (bool(args) and not report["safe_to_cut_over"]), done.stderr
        return {it["kind"]: it["standing"] for it in report["migrations"]}, report[
            "safe_to_cut_over"
        ]

    aws.client("s3").create_bucket(Bucket="files")
    port = free_port()
    sync = resources(
        "infra/sync",
        Table=TABLE,
        Channel="garden",
        GoogleProject="garden",
        StorageBucket=BUCKET,
        FilesBucket="files",
        DownloadsUrl=f"http://127.0.0.1:{port}",
        SecretsPrefix="/garden",
        Every="1s",
    )
    with sign_in_stack(aws, tmp_path) as cognito:
        with ExitStack() as google:
            firestore, storage, manager = (
                google.enter_context(it())
                for it in (serving_firestore, serving_storage, serving_secrets)
            )
            monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", firestore.address)
            notes = google_firestore.Client("garden", AnonymousCredentials()).collection("notes")
            notes.document("a").set(
                {"uid": ADA["uid"], "text": "Sown", "photo": {"url": link("ada/rose 1.png", "t1")}}
            )
            notes.document("b").set({"uid": GITA["uid"], "text": "Not Ada's"})
            storage.put("ada/rose 1.png", b"a rose", "t1", contentType="image/png")
            manager.secrets = {"weather-key": b"sunny"}

            firestore.accepts = storage.accepts
            env = aws.env("sync") | {
                "GOOGLE_KEY": service_account()[0],
                "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            }
            env |= {"FIRESTORE_EMULATOR_HOST": firestore.host, "STORAGE_EMULATOR_HOST": storage.url}
            env |= {"SECRET_MANAGER_EMULATOR_HOST": manager.url}
            for container in sync["Task"]["Properties"]["ContainerDefinitions"]:
                (folder := tmp_path / container["Name"]).mkdir()
                program = ROOT / "infra/sync" / container["EntryPoint"][0]
                task = google.enter_context(background(container["Command"], env, folder, program))
                task.says("0 left out")
            (users := tmp_path / "users.json").write_bytes(USERS.read_bytes())
            cognito.load(users=users)
            all_in_step = dict.fromkeys(["firestore", "users", "files", "secrets"], "in_step")
            assert status() == (all_in_step, True)

            storage.put("late.txt", b"late", "t2")
            frozen_at = ["--frozen-at", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")]
            notes.document("c").set(
                {"uid": ADA["uid"], "text": "Late", "photo": {"url": link("late.txt", "t2")}}
            )
            task.until(lambda: status(*frozen_at) == (all_in_step | {"users": "lagging"}, False))
            users.touch()
            cognito.load(users=users)
            assert status(*frozen_at) == (all_in_step, True)
        assert set(aws.calls["sync"]) <= granted(sync["TaskRole"])
        assert {it["Type"].split("::")[1] for it in sync.values()} == {"ECS", "IAM", "Logs"}, (
            "it owns no data"
        )

        pool = [
            f"--user-pool-issuer=https://cognito-idp.us-east-1.amazonaws.com/{cognito.id}",
            f"--user-pool-clients={cognito.client}",
            f"--user-pool-keys={aws.url}/{cognito.id}/.well-known/jwks.json",
            "--user-id-claim=custom:uid",
        ]
        with serving(
            tmp_path / "data", *pool, "--files=s3://files", env=aws.env(), table=TABLE, port=port
        ) as server:
            server.call(
                "set_access",
                "garden",
                graphql="group:Users",
                tables={"notes": {"read": "column:uid"}},
            )
            query = json.dumps({"query": "{ notes { records { text photo { url } } } }"}).encode()
            assert server.send("POST", "/datablock_storage/garden/graphql", query)[0] == 401
            token = cognito.sign_in(ADA["email"], ADA["password"])
            records = server.send("POST", "/datablock_storage/garden/graphql", query, token)[1][
                "data"
            ]["notes"]["records"]
            assert [record["text"] for record in records] == ["Sown", "Late"]
            with urllib.request.urlopen(records[0]["photo"]["url"]) as photo:
                assert (photo.read(), photo.headers["Content-Type"]) == (b"a rose", "image/png")
            with urllib.request.urlopen(records[1]["photo"]["url"]) as late:
                assert late.read() == b"late"
            exported = datablock(
                "project", "export", "garden", "--table", TABLE, env=aws.env()
            ).stdout
            assert "googleapis" not in exported
    secret = aws.client("ssm").get_parameter(Name="/garden/weather-key", WithDecryption=True)
    assert secret["Parameter"]["Value"] == "sunny"
