"""An installation that outlives its trials, with a repository that the faults strike and one that they don't."""

import json
import shutil
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

import httpx
import psutil

from tests.support.disks import Disks
from tests.support.git_server import GitServer
from tests.support.lab import Lab, wait_for
from tests.support.postgres import Postgres
from tests.support.server import Server, migrated

LEASE = 6


class World:
    """On SQLite, a server with its own worker. On PostgreSQL, a server, a git server and two workers."""

    def __init__(self, base, database):
        base.mkdir(parents=True)
        self.database = database
        self.lab = lab = Lab(base)
        self.numbers = count(1)
        self.workers = {}
        with ExitStack() as stack:
            self.disks = stack.enter_context(closing(Disks(lab)))
            (lab.out / "wires").mkdir()
            lab.env |= {"PYTHONPATH": str(Path(__file__).with_name("tripwire")), "PAWL_LEASE": f"{LEASE}s"}
            lab.env["PAWL_REMOTE_TIMEOUT"] = "3s"
            lab.git("clone", "-q", "--bare", ".", "../bystander.git")
            lab.git("clone", "-q", "../bystander.git", "../bystander")
            self.disks.mount(lab.repo)
            if database == "postgresql":
                self.postgres = stack.enter_context(closing(Postgres()))
                self._start_a_fleet(stack)
            else:
                self._start_one_server(stack)
            self.server.post("projects", {"path": str(base / "bystander")})
            self.close = stack.pop_all().close

    def _start_one_server(self, stack):
        lab = self.lab
        self.home = lab.home  # of whoever runs the struck work
        content, _ = migrated()
        lab.home.mkdir(mode=0o700)
        (lab.home / "pawl.sqlite3").write_bytes(content)
        self.disks.mount(lab.home, "400m")
        stack.callback(lab.close)
        self.server = Server(lab)

    def _start_a_fleet(self, stack):
        lab = self.lab
        self.home = lab.base / "home-one"
        self.disks.mount(self.home, "400m")
        lab.env["PAWL_DATABASE_URL"] = self.postgres.url
        lab.git("clone", "-q", "--bare", ".", "../remote.git")
        stack.callback(lab.close)
        self.remote = GitServer(lab, lab.base / "remote.git")
        lab.git("remote", "add", "origin", self.remote.url)
        self.server = Server(lab, "serve", "--no-worker")
        for name in ("one", "two"):
            with (lab.base / f"{name}.log").open("w") as log:
                env = lab.env | {"PAWL_HOME": str(lab.base / f"home-{name}")}
                self.workers[name] = lab.spawn("worker", "--name", name, env=env, cwd=lab.base, stdout=log, stderr=log)
            wait_for(lambda name=name: "has joined" in (lab.base / f"{name}.log").read_text(), 120)

    def offer_work_to(self, *names):
        """Hold the fleet's other workers."""
        for worker in self.server.get("workers")["items"] if self.workers else []:
            mode = "open" if worker["name"] in names else "hold"
            self.server.http.patch(f"/api/v1/workers/{worker['id']}", json={"mode": mode}).raise_for_status()

    def runners(self):
        everyone = psutil.process_iter(["environ", "cmdline"])
        ours = [each for each in everyone if (each.info["environ"] or {}).get("OUT") == str(self.lab.out)]
        return [each for each in ours if {"runs", "runs.card"} & set(each.info["cmdline"] or ())]

    def keep_evidence(self):
        """Copy what would go with the namespace and the database to beside the logs."""
        for folder in (self.lab.repo, self.home):
            with suppress(OSError):
                shutil.copytree(self.disks.view(folder), folder.with_suffix(".kept"), symlinks=True)
        with suppress(httpx.HTTPError):
            rows = {path: self.server.get(f"{path}?limit=999") for path in ("missions", "experiments", "attempts")}
            (self.lab.base / "rows.json").write_text(json.dumps(rows, indent=1))

    def logs(self):
        return "".join(path.read_text() for path in self.lab.base.glob("*.log"))
