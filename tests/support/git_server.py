"""A real git server on loopback, which can go away or hang."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

from tests.support.lab import wait_for


class GitServer:
    def __init__(self, lab, bare):
        self._lab, self._bare = lab, bare
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"git://127.0.0.1:{self._port}/{bare.name}"
        self.start()

    def start(self):
        address = ["--listen=127.0.0.1", f"--port={self._port}", "--reuseaddr"]
        served = [f"--base-path={self._bare.parent}", "--export-all", "--enable=receive-pack", str(self._bare)]
        self._process = subprocess.Popen(
            ["git", "daemon", *address, *served], env=self._lab.env, stderr=subprocess.DEVNULL, start_new_session=True
        )
        wait_for(self._listens)

    def stop(self):
        os.killpg(self._process.pid, signal.SIGTERM)  # not SIGKILL, which could leave a ref's lock behind
        self.thaw()
        self._process.wait()

    def hang(self):
        """It still takes connections, and says nothing."""
        os.killpg(self._process.pid, signal.SIGSTOP)

    def thaw(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGCONT)

    def _listens(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self._port)) == 0
