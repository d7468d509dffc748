"""A lab whose processes can be killed at a chosen write, and which is put back as new for each trial."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.soak.databases import PostgresDatabase, SqliteFile
from tests.support.forge import Forge
from tests.support.lab import Lab, is_alive, wait_for

_ROOT = Path(__file__).parents[2]
PLACES = ("sqlite", "postgresql", "fleet")


class Rig(Lab):
    """In a fleet, the server has no worker of its own, and the worker shares only the database and the remote."""

    def __init__(self, base, place="sqlite"):
        self._template = base / "template"
        (base / "lab/tmp").mkdir(parents=True)
        super().__init__(base / "lab")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.place = place
        self.url = f"http://127.0.0.1:{self.port}"
        self.tmp = self.base / "tmp"
        self.main = self.git("rev-parse", "@")
        self.worker_home = self.base / "worker" if place == "fleet" else self.home
        self.forge = Forge(self)
        self.git("config", "--global", f"url.{self.base}/forge/.insteadOf", "https://github.com/")  # for the worker
        self.database = SqliteFile(self.home) if place == "sqlite" else PostgresDatabase()
        self.env |= {"PYTHONPATH": str(_ROOT / "tests/soak/fuse"), "PAWL_ORIGINS": self.url, "TMPDIR": str(self.tmp)}
        self.env |= self.database.env | {"PAWL_LEASE": "4s", "PAWL_NO_WORKER": "1" if place == "fleet" else ""}
        self._zygotes = {home: self._start_a_zygote(home) for home in (dict.fromkeys([self.home, self.worker_home]))}
        self.call("token", "add", "owner")
        self.token = self.said("log")[0]
        shutil.copytree(self.base, self._template)
        self.database.save()

    def _start_a_zygote(self, home):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        env = self.env | {"PAWL_HOME": str(home)}
        zygote = subprocess.Popen([sys.executable, "-m", "tests.soak.zygote"], cwd=_ROOT, env=env, **pipes)
        zygote.stdout.readline()
        return zygote

    def reset(self, fuses=()):
        self.end_all()
        shutil.rmtree(self.base)
        shutil.copytree(self._template, self.base)
        self.database.restore()
        self.forge.pulls.clear()
        self.folder = self.repo / ".pawl/x"
        self._fuses = fuses
        self.is_armed = False

    def arm(self):
        """From now on, writes are counted and processes are killed."""
        if not self.is_armed:
            (self.out / "fuses.first").write_text(json.dumps(self._fuses))
            (self.out / "fuses.first").rename(self.out / "fuses")
        self.is_armed = True

    def start(self, role, *arguments):
        """The pid of a new `pawl`. One without a role is never killed, and one without arguments projects the files."""
        zygote = self._zygotes[self.worker_home if role == "worker" else self.home]
        print(json.dumps([role, str(self.repo), arguments]), file=zygote.stdin)
        return int(zygote.stdout.readline())

    def call(self, *arguments):
        pid = self.start(None, *arguments)
        wait_for(lambda: not is_alive(pid))

    def said(self, name):
        path = self.out / name
        return path.read_text().splitlines() if path.exists() else []

    def rows(self, table):
        return self.database.rows(f"SELECT * FROM control_{table} ORDER BY id")

    def processes(self):
        """All that this rig has started: $OUT is unique to it."""
        everyone = psutil.process_iter(["environ", "cmdline"])
        ours = [process for process in everyone if (process.info["environ"] or {}).get("OUT") == str(self.out)]
        zygotes = [zygote.pid for zygote in self._zygotes.values()]
        return [process for process in ours if process.pid not in zygotes]

    def kill_one(self, random):
        """A server, a worker, a runner or a lane, wherever it has got to. False if none is alive."""
        victims = [process for process in self.processes() if self._is_pawl_itself(process)]
        with suppress(IndexError, psutil.NoSuchProcess):
            random.choice(victims).kill()
            with (self.out / "kills").open("a") as kills:
                print("at random", file=kills)
            return True
        return False

    def _is_pawl_itself(self, process):
        """A child that is about to become git or a scorer still has its parent's command line, and is not."""
        command = process.info["cmdline"] or []
        if "-m" not in command or not Path(command[0]).name.startswith("python"):
            return False
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.ppid())
            is_forked_by_a_zygote = any(zygote.pid == parent.pid for zygote in self._zygotes.values())
            return is_forked_by_a_zygote or parent.cmdline() != command
        return False

    def end_all(self):
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def close(self):
        self.end_all()
        for zygote in self._zygotes.values():
            zygote.communicate()
        self.database.close()
        self.forge.close()
