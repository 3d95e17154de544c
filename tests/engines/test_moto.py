"""The storage tests again, on a second engine that shares no code with the embedded one."""

import gc
import logging
import subprocess
import threading

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from support import ENV, ROOT


def test_the_storage_tests_pass_on_moto():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    # This is `moto_server` taking one request at a time, since its transactions hold no lock.
    moto = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app))
    threading.Thread(target=moto.serve_forever, daemon=True).start()
    env = {**ENV, "AWS_ENDPOINT_URL_DYNAMODB": f"http://127.0.0.1:{moto.port}"}
    # Moto reports a fixed consumed capacity. The access sweeps make thousands of like requests.
    skips = [f"--skip={name}" for name in ("capacity", "access::matrix", "access::leaks")]
    command = ["cargo", "test", "--workspace", "--test", "storage", "--", *skips]
    if "DATABLOCK_SAMPLES" in ENV:
        command.append("--include-ignored")
    # Moto copies its table for each write of a transaction, which keeps the collector busy.
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        assert subprocess.run(command, cwd=ROOT, env=env, check=False).returncode == 0
    finally:
        moto.shutdown()
        gc.set_threshold(*usual)
