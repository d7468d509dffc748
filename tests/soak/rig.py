"""A lab whose processes can be killed at a chosen write, and which is put back as new for each trial."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.support.lab import Lab, is_alive, wait_for

_ROOT = Path(__file__).parents[2]


class Rig(Lab):
    def __init__(self, base):
        self._template = base / "template"
        (base / "lab/tmp").mkdir(parents=True)
        super().__init__(base / "lab")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.tmp, self.main = f"http://127.0.0.1:{self.port}", self.base / "tmp", self.git("rev-parse", "@")
        self.env |= {"PYTHONPATH": str(_ROOT / "tests/soak/fuse"), "PAWL_ORIGINS": self.url, "TMPDIR": str(self.tmp)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self._zygote = subprocess.Popen([sys.executable, "-m", "tests.soak.zygote"], cwd=_ROOT, env=self.env, **pipes)
        self._zygote.stdout.readline()
        self.call("token", "add", "owner")
        self.token = self.said("log")[0]
        shutil.copytree(self.base, self._template)

    def reset(self, fuses=()):
        self.end_all()
        shutil.rmtree(self.base)
        shutil.copytree(self._template, self.base)
        (self.out / "fuses").write_text(json.dumps(fuses))

    def start(self, role, *arguments):
        """The pid of a new `pawl`. One without a role is never killed, and one without arguments projects the files."""
        print(json.dumps([role, str(self.repo), arguments]), file=self._zygote.stdin)
        return int(self._zygote.stdout.readline())

    def call(self, *arguments):
        pid = self.start(None, *arguments)
        wait_for(lambda: not is_alive(pid))

    def said(self, name):
        path = self.out / name
        return path.read_text().splitlines() if path.exists() else []

    def rows(self, table):
        with closing(self.database()) as database:
            return [dict(row) for row in database.execute(f"SELECT * FROM control_{table} ORDER BY id")]

    def execute(self, script):
        with closing(self.database()) as database:
            database.executescript(script)

    def database(self):
        database = sqlite3.connect(self.home / "pawl.sqlite3", timeout=30)
        database.row_factory = sqlite3.Row
        return database

    def processes(self):
        """All that this rig has started: $OUT is unique to it."""
        everyone = psutil.process_iter(["environ", "cmdline"])
        ours = [process for process in everyone if (process.info["environ"] or {}).get("OUT") == str(self.out)]
        return [process for process in ours if process.pid != self._zygote.pid]

    def kill_one(self, random):
        """A server, a runner or a lane, wherever it has got to. False if none is alive."""
        victims = [process for process in self.processes() if "-m" in (process.info["cmdline"] or ())]
        with suppress(IndexError, psutil.NoSuchProcess):
            random.choice(victims).kill()
            with (self.out / "kills").open("a") as kills:
                print("at random", file=kills)
            return True
        return False

    def end_all(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def close(self):
        self.end_all()
        self._zygote.communicate()
