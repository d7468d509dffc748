"""A real `pawl serve` on a free port of the loopback address."""

import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.support.lab import Lab, wait_for


@cache
def migrated():
    """A new database with an owner, and the owner's token. Making one for every server would take seconds each."""
    with TemporaryDirectory() as scratch:
        lab = Lab(Path(scratch))
        lab.pawl("user", "add", "owner", "--role", "admin")
        token = lab.pawl("token", "add", "owner").stdout.strip()
        return (lab.home / "pawl.sqlite3").read_bytes(), token


class Server:
    def __init__(self, lab, command="serve", *flags, name="server"):
        self.lab, self.log, self._command, self._flags = lab, lab.base / f"{name}.log", command, flags
        self.port = 0
        database = lab.home / "pawl.sqlite3"
        is_first = not database.exists() and "PAWL_DATABASE_URL" not in lab.env
        if is_first:
            content, self.token = migrated()
            lab.home.mkdir(mode=0o700, exist_ok=True)
            database.touch(0o600)
            database.write_bytes(content)
        self.start()
        if not is_first:
            self.token = lab.pawl("token", "add", "owner").stdout.strip()
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {self.token}"}, timeout=30, trust_env=False
        )

    def start(self):
        repositories = [str(self.lab.repo)] if self._command == "serve" else []
        with self.log.open("w") as log:
            arguments = [self._command, *repositories, *self._flags, "--no-browser", "--port", str(self.port)]
            self.process = self.lab.spawn(*arguments, stdout=log, stderr=log)
        link = re.compile(r"^(http://127.0.0.1:(\d+))/\S+$", re.MULTILINE)
        wait_for(lambda: link.search(self.log.read_text()) or self.process.poll() is not None)
        found = link.search(self.log.read_text())
        assert found, self.log.read_text()
        self.link, self.url, self.port = found[0], found[1], int(found[2])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        return self.http.get(f"/api/v1/{path}").raise_for_status().json()

    def post(self, path, body=None, *, code=200):
        reply = self.http.post(f"/api/v1/{path}", json=body)
        assert reply.status_code == code, reply.text
        return reply.json()

    def until(self, pk=1, **fields):
        def matching():
            reply = self.http.get(f"/api/v1/experiments/{pk}")
            return reply.is_success and fields.items() <= reply.json().items() and reply.json()

        return wait_for(matching)
