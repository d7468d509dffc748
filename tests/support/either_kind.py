"""An experiment and a mission behind one face, so that a test can hold both to the same rule."""

import json
import shlex
from datetime import datetime

from control.services import projects
from tests.support.lab import RECORDINGS, wait_for
from tests.support.missions import card

# A change that either kind keeps: it lowers an experiment's score, and no two cards write the same file.
GOOD = 'if test "$PAWL_CARD"; then echo 1 > "src/$PAWL_CARD.txt"; else echo $((100 - {iter})) > src/value.txt; fi'


def costs(usd):
    """A command that ends as Claude Code does, which tells its cost only then."""
    last = (RECORDINGS / "claude/success.jsonl").read_text().splitlines()[-1]
    recorded = str(json.loads(last)["total_cost_usd"])
    return f"echo {shlex.quote(last.replace(recorded, str(usd)))}"


def refused(status, words, *, usd):
    """A command that ends as Claude Code does on an error of the provider's, having spent so much."""
    last = json.loads((RECORDINGS / "claude/http_500.jsonl").read_text().splitlines()[-1])
    last |= {"api_error_status": status, "result": f"API Error: {status} {words}", "total_cost_usd": usd}
    last["modelUsage"] = last["model_usage_since_last_result"] = {"m": {"inputTokens": 1000, "costUSD": usd}}
    return f"echo {shlex.quote(json.dumps(last))}; exit 1"


class Either:
    def __init__(self, bridge, monkeypatch):
        self._monkeypatch = monkeypatch
        self.bridge = bridge
        self.lab = bridge.lab
        self.lab.commit(
            {"src/value.txt": "100\n", "score.sh": "cat src/value.txt\n", "check.sh": "test ! -e src/broken\n"}
        )

    def run(self, *args, **keys):
        self.start(*args, **keys)
        self.finish()

    def put_on_path(self, folder):
        """For the runners, and for this process, which checks a mission as it is submitted."""
        self.lab.env["PATH"] = f"{folder}:{self.lab.env['PATH']}"
        self._monkeypatch.setenv("PATH", self.lab.env["PATH"])

    def kept_paths(self):
        return self.lab.git("diff", "--name-only", "main", self.branch).splitlines()


class AsExperiment(Either):
    branch = "pawl/x"

    def start(self, command, *, agent=None, paths=(), budget=None, attempts=1, at_once=1, **commands):
        self.lab.experiment(
            command,
            agent=agent or {},
            objective={"command": "bash score.sh", "accept": "better"},
            boundaries={"allow_paths": list(paths)},
            budget=budget or {},
            iteration={"max_iterations": attempts, "parallel": at_once},
            **{name: {"command": text} for name, text in commands.items()},
        )
        self.process = self.lab.spawn("run", "x")

    def finish(self):
        self.process.wait(120)

    def attempts(self):
        """The rows of the attempts in which an agent worked."""
        self.row = projects.register(str(self.lab.repo), by=self.bridge.owner).experiments.get()
        return list(self.row.attempts.all())

    def events_url(self):
        return f"/api/v1/experiments/{self.row.pk}/events"

    def resting_until(self):
        """Wait until the provider is rested, and say when that ends."""
        state = self.lab.folder / "state.json"
        return datetime.fromisoformat(wait_for(lambda: state.exists() and self.lab.state()["waiting_until"]))


class AsMission(Either):
    def start(self, command, *, agent=None, paths=(), budget=None, attempts=1, at_once=1, **commands):
        cards = [card(f"card{number}", paths=list(paths)) for number in range(attempts)]
        limits = {**(budget or {}), "max_attempts": 1, "max_parallel": at_once}
        worker = {**({"command": command} if command else {}), **(agent or {})}
        self.bridge.submit(worker, cards=cards, limits=limits, **commands)
        self.branch = self.bridge.mission.branch

    def finish(self):
        self.bridge.settle()

    def attempts(self):
        return list(self.bridge.mission.attempts.filter(kind="work").exclude(dealt_at=None))

    def events_url(self):
        return f"/api/v1/missions/{self.bridge.mission.pk}/events"

    def resting_until(self):
        rests = self.bridge.until(lambda: json.loads(self.bridge.mission.course).get("rests"))
        return datetime.fromisoformat(rests["worker"])
