"""Real servers, started for a test on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest


def program(name, *places):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, places)]))
    return found or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for_port(port):
    for _ in range(2000):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.01)
    raise TimeoutError(f"nothing listens on port {port}")


@contextmanager
def postgresql():
    """A new cluster's address, less the database's name."""
    initdb = program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, user)

        def run(name, *arguments):
            command = [Path(initdb).resolve().with_name(name), "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=data, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8")
        options = f"-h 127.0.0.1 -p {port} -k {data} -c fsync=off"
        run("pg_ctl", "start", "--log", f"{data}/log", "-o", options)
        try:
            yield f"postgresql://tests@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


class Mosquitto:
    """A broker that a test can kill, freeze and start again on the same port."""

    def __init__(self, directory, *config):
        self._program = program("mosquitto", "/usr/sbin")
        self.port = free_port()
        self._config = directory / "mosquitto.conf"
        lines = ["user root", f"listener {self.port} 127.0.0.1", "set_tcp_nodelay true"]
        self._config.write_text("\n".join([*lines, *(config or ["allow_anonymous true"]), ""]))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [self._program, "-c", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for_port(self.port)

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def kill(self):
        self._process.kill()
        self._process.wait()
