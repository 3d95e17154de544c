"""What `sam local` needs from Docker, made from this machine's files so that nothing is pulled."""

import re
import secrets
import shutil
import ssl
import subprocess
import tarfile
from contextlib import ExitStack, contextmanager
from io import BytesIO

from network import free_port, wait_for_server

DATABASE_INSIDE = "http://database:8000"


def docker(*arguments, **options):
    done = subprocess.run(["docker", *arguments], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def has_docker():
    return shutil.which("docker") and not subprocess.call(["docker", "ps", "--quiet", "-n0"])


def base_files(programs):
    """The shell tools that SAM's own layer runs, the certificates, and the libraries of all."""
    tools = {f"/bin/{name}": shutil.which(name) for name in ("sh", "mv", "chmod")}
    linked = subprocess.check_output(["ldd", *tools.values(), *programs], text=True)
    libraries = {path: path for path in re.findall(r"(/\S+) \(0x", linked)}
    certificates = ssl.get_default_verify_paths().cafile
    archive = BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for inside, outside in (tools | libraries).items():
            tar.add(outside, inside)
        tar.add(certificates, "/etc/ssl/certs/ca-certificates.crt")
    return archive.getvalue()


def remove_images(name):
    """SAM adds an image of its own to the same repository."""
    images = docker("images", "--format", "{{.Repository}}:{{.Tag}}", name)
    docker("rmi", "--force", *images.split())


@contextmanager
def private_network(engine, function):
    """Yields the name of a network and a base image, its database's URL, and our address on it."""
    name, port = f"datablock-test-{secrets.token_hex(4)}", free_port()
    with ExitStack() as cleanup:
        docker("import", "-", name, input=base_files([engine, function]))
        cleanup.callback(remove_images, name)
        docker("network", "create", name)
        cleanup.callback(docker, "network", "rm", name)
        cleanup.callback(docker, "rm", "--force", name)
        docker(
            *("run", "--detach", "--pull=never", f"--name={name}"),
            *(f"--network={name}", "--network-alias=database", f"--publish=127.0.0.1:{port}:8000"),
            *(f"--volume={engine}:/engine:ro", name, "/engine", "0.0.0.0", "8000"),
        )
        wait_for_server(f"http://127.0.0.1:{port}")
        host = docker("network", "inspect", name, "--format={{(index .IPAM.Config 0).Gateway}}")
        yield name, f"http://127.0.0.1:{port}", host
