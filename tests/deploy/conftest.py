import json
import os
import subprocess
import time

import pytest
from aws.template import BUILD, REGION, ROOT
from stack import ENGINE, running_engine

from network import free_port

pytest.register_assert_rewrite("cases")


def pytest_addoption(parser):
    parser.addoption("--no-build", action="store_true", help="test the last `sam build`")


@pytest.fixture(scope="session")
def sam_environment(tmp_path_factory):
    """Dummy keys, no telemetry and no check for updates: SAM must reach nothing outside."""
    settings = tmp_path_factory.mktemp("sam")
    (settings / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return inherited | {
        "__SAM_CLI_APP_DIR": str(settings),
        "SAM_CLI_TELEMETRY": "0",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        # SAM asks STS for the account's id, and does without when nothing answers.
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_MAX_ATTEMPTS": "1",
    }


@pytest.fixture(scope="session")
def sam(sam_environment):
    def run(*arguments, stdin=None, key="test"):
        environment = sam_environment | {"AWS_ACCESS_KEY_ID": key}
        options = {"cwd": ROOT, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run(["sam", *arguments], input=stdin, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def build(request):
    if not request.config.getoption("--no-build"):
        subprocess.run([ROOT / "tests/deploy/build"], check=True)
    return BUILD


@pytest.fixture(scope="session")
def engine():
    if "DATABLOCK_ENGINE" not in os.environ:
        command = ["cargo", "build", "--workspace", "--example", "engine"]
        subprocess.run(command, cwd=ROOT, check=True)
    return ENGINE


@pytest.fixture(scope="session")
def database(build, engine):
    with running_engine() as url:
        yield url
