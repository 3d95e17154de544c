"""Every function through `sam local invoke`, and a short story through `sam local start-api`."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cases
import pytest
from aws.containers import DATABASE_INSIDE, has_docker, private_network
from aws.runtime import ARCHITECTURE
from aws.template import FUNCTIONS, ROOT
from stack import Client, deployed, token

from network import free_port, wait_for_server
from support import lacking


@dataclass
class Docker:
    name: str
    database: str
    host: str

    def options(self, stack, **more):
        variables = stack.log.with_suffix(".json")
        values = stack.values | {"AWS_ENDPOINT_URL_DYNAMODB": DATABASE_INSIDE} | more
        variables.write_text(json.dumps({"Parameters": values}))
        return [
            *("--env-vars", variables, "--parameter-overrides", f"Architecture={ARCHITECTURE}"),
            *("--docker-network", self.name, "--invoke-image", self.name, "--skip-pull-image"),
        ]


@pytest.fixture(scope="module")
def docker(build, engine):
    if not has_docker():
        lacking("Docker")
    with private_network(engine, FUNCTIONS["sweep"].binary) as network:
        yield Docker(*network)


@pytest.fixture(scope="module")
def outcomes(request, docker, sam, tmp_path_factory):
    """The chosen cases, two at a time: most of each is spent waiting for SAM and Docker."""
    folder = tmp_path_factory.mktemp("invoke")

    def check(name):
        with deployed(docker.database, folder, host=docker.host) as stack:

            def invoke(function, event):
                command = ["local", "invoke", function.logical_id, "--event", "-"]
                return json.loads(sam(*command, *docker.options(stack), stdin=event, key=name))

            cases.check(name, stack, invoke)

    tests = [test for test in request.session.items if test.originalname == "test_invoke"]
    names = [test.callspec.params["name"] for test in tests]
    pool = ThreadPoolExecutor(2)
    yield {name: pool.submit(check, name) for name in names}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_invoke(name, outcomes):
    outcomes[name].result()


def test_a_student_keeps_a_score_through_start_api(docker, sam_environment, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with deployed(docker.database, tmp_path, host=docker.host) as stack:
        # As the manual has it, with no Secrets Manager.
        options = docker.options(stack, DATABLOCK_SECRETS=stack.iam.secret)
        command = ["sam", "local", "start-api", "--port", str(port), *options]
        with subprocess.Popen(command, cwd=ROOT, env=sam_environment) as api:
            try:
                wait_for_server(url)
                Client(url, token("admin"), "game").register_project()
                student = Client(url, token("owner", "game"), "game")
                student.import_csv(table_name="high scores/é", table_data_csv="score\n7\n")
                student.create_record(table_name="high scores/é", record_json='{"score": 9}')
                assert student.get_column(table_name="high scores/é", column_name="score") == [7, 9]
                stranger = Client(url, token("owner", "another"), "game")
                assert stranger.send("clear_all_data").status == 403
            finally:
                # Not SIGINT, which a job in the background ignores.
                api.terminate()
