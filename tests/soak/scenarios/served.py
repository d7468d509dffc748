"""A server, and in a fleet its worker, that are started again whenever they have died."""

import fcntl
import os
from contextlib import ExitStack

import httpx
import psutil

from tests.soak import checks
from tests.soak.scenarios.commands import FINISH, SERVICE, Experiment
from tests.support.lab import is_alive, wait_for


class Served:
    must_see = ()
    pace = 1
    is_armed_at_once = True

    def __init__(self, rig):
        self.rig = rig
        self.witness = checks.Witness(rig)
        self.acknowledged = []
        self._commands = {"server": ["serve", str(rig.repo), "--no-browser", "--port", str(rig.port)]}
        if rig.place == "fleet":
            self._commands["server"].append("--no-worker")
            self._commands["worker"] = ["worker", "--name", "one"]
        self._pids = {}
        self._restarts = 0

    def advance(self):
        rig = self.rig
        if self.is_armed_at_once:
            rig.arm()
        for role, command in self._commands.items():
            if role in self._pids and is_alive(self._pids[role]):
                continue
            self._restarts += role in self._pids
            checks.require(self._restarts <= len(rig.said("kills")), f"it ended unkilled: {rig.said('log')}")
            self._pids[role] = rig.start(role, *command)
        try:
            return self.steer()
        except httpx.TransportError:
            return False

    def post(self, path, body, action):
        """A command that got no answer may have been obeyed, so a 409 to the next is in order."""
        headers = {"Authorization": f"Bearer {self.rig.token}"}
        with httpx.HTTPTransport(verify=False) as transport:  # plain HTTP: loading certificates would only cost time
            request = httpx.Request("POST", f"{self.rig.url}/api/v1/{path}", json=body, headers=headers)
            reply = transport.handle_request(request)
            checks.require(reply.is_success or reply.status_code == 409, f"{path}: {reply.read()}")
        if reply.is_success:
            self.acknowledged.append(action)

    def project_id(self):
        """None until a server has added the repository."""
        return next((row["id"] for row in self.rig.rows("project")), None)

    def shut_down(self):
        """No recovery follows this kill, so it waits until no background work has a scratch folder."""
        with ExitStack() as locks:
            for home in {self.rig.home, self.rig.worker_home}:
                (home / "scratch").mkdir(parents=True, exist_ok=True)
                held = os.open(home / "scratch", os.O_RDONLY)
                locks.callback(os.close, held)
                fcntl.flock(held, fcntl.LOCK_EX)
            for pid in filter(is_alive, self._pids.values()):
                psutil.Process(pid).kill()
            wait_for(lambda: not any(map(is_alive, self._pids.values())))
        checks.audited(self.rig, self.acknowledged)


class Scheduled:
    """A schedule of the project file's, which falls due once. It must start its work once."""

    def __init__(self, rig, entry):
        self._rig = rig
        rig.write({".pawl/project.toml": f'[[schedules]]\ncron = "0 0 29 2 *"\n{entry}\n'})

    def has_fired(self):
        rig = self._rig
        rows = rig.rows("scheduledwork")
        if rows and rows[0]["next_at"] and not rig.is_armed:
            rig.arm()
            rig.database.execute("UPDATE control_scheduledwork SET next_at = '2020-01-01 00:00:00'")
        return bool(rows and rows[0]["outcome"])

    def check(self):
        firings = [row["action"] for row in self._rig.rows("auditentry") if row["action"].startswith("schedule.")]
        checks.same("the firings", firings, ["schedule.started"])


class Steered(Served):
    """An experiment that is started and guided through the API, and resumed whenever it shows as crashed."""

    victims = {"sqlite": "server", "postgresql": "server", "fleet": "server|worker"}

    def __init__(self, rig):
        super().__init__(rig)
        rig.experiment(f"{Experiment.agent}; {FINISH}", setup={"command": SERVICE})

    def steer(self):
        if not (rows := self.rig.rows("experiment")):
            return False
        path = f"experiments/{rows[0]['id']}"
        if "experiment.guided" not in self.acknowledged:
            self.post(f"{path}/guidance", {"text": "Go on"}, "experiment.guided")
        elif rows[0]["status"] == "new":
            self.post(f"{path}/start", None, "experiment.started")
        else:
            return self.has_ended(rows[0])
        return False

    def has_ended(self, row):
        """In a fleet, that includes its best commit's way back to the repository."""
        if row["status"] == "crashed":
            self.post(f"experiments/{row['id']}/resume", None, "experiment.resumed")
        if row["status"] in ("new", "queued", "running", "crashed"):
            return False
        kept = [attempt["commit"] for attempt in self.rig.rows("attempt") if attempt["outcome"] == "merged"]
        return not kept or bool(self.rig.git("for-each-ref", f"--points-at={kept[-1]}", "refs/heads"))

    def check(self):
        rig = self.rig
        self.shut_down()
        if rig.place == "fleet":
            (rig.folder,) = rig.worker_home.glob("*/*/.pawl/x")
        if "experiment.guided" in self.acknowledged:
            checks.require(rig.lines("guidance.jsonl"), "acknowledged guidance is lost")
        checks.experiment(rig, 1)
        checks.everything_else(rig, self.witness)


class Nightly(Steered):
    """An experiment that a schedule starts."""

    victims = {"sqlite": "server", "postgresql": "server"}
    must_see = ("scheduledwork",)
    is_armed_at_once = False

    def __init__(self, rig):
        super().__init__(rig)
        self.schedule = Scheduled(rig, 'experiment = "x"')

    def steer(self):
        return self.schedule.has_fired() and self.has_ended(self.rig.rows("experiment")[0])

    def check(self):
        super().check()
        self.schedule.check()
