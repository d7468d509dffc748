"""A PgBouncer of the tests' own, in transaction mode, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.lab import need, wait_for

_CONFIG = """
[databases]
postgres = host=127.0.0.1 port={behind}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
; So that a client's next transaction gets another connection whenever there is one.
server_round_robin = 1
logfile = {folder}/log
"""


class PgBouncer:
    def __init__(self, postgres):
        program = shutil.which("pgbouncer", path="/usr/sbin") or need("pgbouncer")
        self._folder = Path(tempfile.mkdtemp(prefix="pawl-pgbouncer-", dir="/tmp"))
        user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(self._folder, user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"postgres://pawl@127.0.0.1:{port}/postgres"
        (self._folder / "users").write_text('"pawl" ""\n')
        config = self._folder / "pgbouncer.ini"
        config.write_text(_CONFIG.format(behind=urlsplit(postgres.url).port, port=port, folder=self._folder))
        self._process = subprocess.Popen([program, "--quiet", config], user=user, cwd=self._folder)
        log = self._folder / "log"
        wait_for(lambda: log.exists() and "process up" in log.read_text())

    def close(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)
