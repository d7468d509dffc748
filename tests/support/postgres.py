"""A PostgreSQL of the tests' own, on loopback. As a program, it runs a command with one: postgres.py COMMAND..."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.lab import need


class Postgres:
    def __init__(self, copy_of=None):
        """`copy_of` is one that has been stopped."""
        self._bin = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or Path(need("pg_ctl")).parent
        self._folder = Path(tempfile.mkdtemp(prefix="pawl-postgres-", dir="/tmp"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"postgres://pawl@127.0.0.1:{self._port}/postgres"
        if copy_of:
            subprocess.run(["cp", "-a", copy_of._folder / "data", self._folder], check=True)
        else:
            self._run("initdb", "--username=pawl", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.control("start")

    def control(self, action):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", action, "--wait", "--mode=fast", f"--log={self._folder}/log", f"--options={options}")

    def close(self):
        self.control("stop")
        self.remove()

    def remove(self):
        shutil.rmtree(self._folder)

    def _run(self, program, *args):
        command = [self._bin / program, f"--pgdata={self._folder}/data", *args]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    with closing(Postgres()) as postgres:
        code = subprocess.run(sys.argv[1:], env=os.environ | {"PAWL_TEST_DATABASE_URL": postgres.url}).returncode
    sys.exit(code)
