"""A server with no worker of its own, a bare remote, and workers that share nothing with it but PostgreSQL."""

import atexit
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import cache
from tempfile import TemporaryDirectory

from tests.support.lab import wait_for
from tests.support.missions import definition
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import Postgres
from tests.support.server import Server


@cache
def migrated_postgres():
    """A stopped PostgreSQL with Pawl's empty tables. Making those for every fleet would take many seconds each."""
    postgres = Postgres()
    atexit.register(postgres.remove)
    try:
        with TemporaryDirectory() as home:
            env = os.environ | {"PAWL_HOME": home, "PAWL_DATABASE_URL": postgres.url}
            subprocess.run([sys.executable, "-c", "from control.cli.boot import boot; boot()"], env=env, check=True)
    finally:
        postgres.control("stop")
    return postgres


class Fleet:
    def __init__(self, lab, lease="20s", *, pooled=False):
        self.lab, self.workers = lab, {}
        with ExitStack() as stack:
            self.postgres = stack.enter_context(closing(Postgres(copy_of=migrated_postgres())))
            self.pooler = stack.enter_context(closing(PgBouncer(self.postgres))) if pooled else None
            lab.env |= {"PAWL_DATABASE_URL": (self.pooler or self.postgres).url, "PAWL_LEASE": lease}
            lab.git("clone", "-q", "--bare", ".", "../remote.git")
            lab.git("remote", "add", "origin", "../remote.git")
            self.server = Server(lab, "serve", "--no-worker")
            stack.pop_all()

    def join(self, name, *flags):
        log = self.lab.base / f"{name}.log"
        env = self.lab.env | {"PAWL_HOME": str(self.lab.base / f"home-{name}"), "WORKER": name}
        with log.open("w") as file:
            self.workers[name] = self.lab.spawn(
                "worker", "--name", name, *flags, env=env, cwd=self.lab.base, stdout=file, stderr=subprocess.STDOUT
            )
        wait_for(lambda: "has joined" in log.read_text() or self.workers[name].poll() is not None)
        assert "has joined" in log.read_text(), log.read_text()

    def submit(self, *args, **keys):
        return self.server.post("missions", {"project_id": 1, "definition": definition(*args, **keys)}, code=201)["id"]

    def items(self, path):
        return self.server.get(path)["items"]

    def until(self, path, timeout=60, **fields):
        return wait_for(lambda: fields.items() <= (found := self.server.get(path)).items() and found, timeout)

    def remote(self, *args):
        return self.lab.git("--git-dir=../remote.git", *args)

    def close(self):
        self.server.http.close()
        self.lab.close()
        if self.pooler:
            self.pooler.close()
        self.postgres.close()
