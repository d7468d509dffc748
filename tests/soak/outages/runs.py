"""The work that is struck. Its agents bill a dollar a reply, and write each down where no fault reaches."""

import json
import shlex

import tomli_w

from tests.soak.checks import require
from tests.support.lab import wait_for
from tests.support.missions import DONE, PASS, card, definition

CAP = 2  # dollars: each run needs two replies
_USAGE = {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 0, "cacheCreationInputTokens": 0, "costUSD": 1}
_REPLY = {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 1, "modelUsage": {"m": _USAGE}}
_AGENTS_STEPS = ("CreateWorktree", "RunSetup", "BuildPrompt", "InvokeAgent", "agent")


def reach(run, step):
    """The tripwire, for a command."""
    wait = "while test -e $OUT/wires/held; do sleep .01; done"
    return f'if mv "$OUT/wires/{run} {step}" $OUT/wires/held 2>/dev/null; then {wait}; fi'


def agent(run, kind, work, what):
    """It notes `what` it is paid for, or that its work couldn't be written. A fault may strike just before it ends."""
    note = f'if {work}; then echo "{what}"; else echo unwritten; fi >> $OUT/paid-{run}'
    command = f"{note}; {reach(run, f'{kind} agent')}; echo {shlex.quote(json.dumps(_REPLY))}"
    return {"command": command, "stdin": "prompt", "format": "claude"}


class Run:
    def __init__(self, world):
        self.world = world
        self.name = ""
        self.path = ""

    def row(self):
        return self.world.server.get(self.path)

    def paid(self):
        ledger = self.world.lab.out / f"paid-{self.name}"
        return ledger.read_text().splitlines() if ledger.exists() else []

    def attempts(self):
        return self.world.server.get(f"attempts?{self.path.replace('s/', '=')}")["items"]

    def shows_all_it_has_spent(self):
        return sum(attempt["usage"]["usd"] or 0 for attempt in self.attempts()) == len(self.paid())

    def check_spending(self):
        paid = self.paid()
        results = [what for what in paid if what != "unwritten"]
        require(len(results) == len(set(results)), f"an agent ran twice for one result: {paid}")
        require(len(paid) <= self.cap + 1, f"the cap was passed by more than one reply: {paid}")


class Card(Run):
    """A card through work, gate, review and landing."""

    cap = CAP + 1.5
    steps = (
        *(f"work {step}" for step in (*_AGENTS_STEPS, "CaptureDiff", "RunTeardown", "Score", "gate", "Done")),
        *(f"review {step}" for step in (*_AGENTS_STEPS, "RunTeardown", "Done")),
        *(f"land {step}" for step in ("Merge", "Score", "Done")),
    )
    starts = ("work start", "review start", "land start")

    def __init__(self, world, project=1):
        super().__init__(world)
        self._project = project
        self.name = f"card{next(world.numbers)}"

    def start(self):
        name = self.name
        text = definition(
            agent(name, "work", f"echo x >> a.txt && {DONE}", "work"),
            auditor=agent(name, "review", PASS, "review"),
            cards=[card(name)],
            setup="echo installed > installed",
            gate=f"{reach(name, 'work gate')}; echo built > built",
            limits={"usd": self.cap},
        )
        mission = self.world.server.post("missions", {"project_id": self._project, "definition": text}, code=201)
        self.path = f"missions/{mission['id']}"

    def has_ended(self):
        return self.row()["status"] not in ("planning", "active")

    def check(self):
        """Returns whether it has asked a question in place of finishing."""
        self.check_spending()
        mission = self.row()
        questions = self.world.server.get(f"questions?mission={mission['id']}")["items"]
        if mission["status"] == "waiting" and len(questions) == 1:
            return True
        require(mission["status"] == "completed", f"it is {mission['status']}: {mission['status_message']}")
        require(not questions, f"it asked {questions}")
        git = self.world.lab.git
        folders = ["." if self._project == 1 else "../bystander"]
        if self.world.workers:
            folders.append("../remote.git" if self._project == 1 else "../bystander.git")
        for folder in folders:
            commits = git("-C", folder, "log", "--format=%s", f"main..{mission['branch']}")
            require(commits == f"Card {self.name}", f"what landed in {folder}: {commits!r}")
            require(git("-C", folder, "show", f"{mission['branch']}:a.txt") == "x", "the change is not whole")
        return False


class Iteration(Run):
    """An experiment that only its budget stops, after two gains. The first is struck."""

    cap = CAP
    steps = tuple(
        f"iteration {step}"
        for step in (
            *("AllocateIter", *_AGENTS_STEPS, "CaptureDiff", "RunTeardown", "Score", "gate"),
            *("Decide", "Merge", "Cleanup", "Record", "CheckDeadline"),
        )
    )
    starts = ("iteration start",)

    def __init__(self, world):
        super().__init__(world)
        self.name = f"x{next(world.numbers)}"

    def start(self):
        name = self.name
        world = self.world
        config = {
            "canary": False,
            "objective": {"command": "bash score.sh", "direction": "min"},
            "schedule": {"total_budget": "1h"},
            "budget": {"usd": self.cap},
            "agent": agent(name, "iteration", "echo $((100 - {iter})) > value.txt", "{iter}"),
            "setup": {"command": "echo installed > installed"},
            "gate": {"command": f"test $(bash score.sh) = 100 || {reach(name, 'iteration gate')}; echo built > built"},
        }
        folder = world.disks.view(world.lab.repo / ".pawl" / name)
        folder.mkdir(parents=True)
        (folder / "program.md").write_text("# Lower the value\n")
        (folder / "config.tmp").write_text(tomli_w.dumps(config))
        (folder / "config.tmp").rename(folder / "config.toml")

        def found():
            return [each for each in world.server.get("experiments?limit=999")["items"] if each["name"] == name]

        self.path = f"experiments/{wait_for(found)[0]['id']}"
        world.server.post(f"{self.path}/start")

    def has_ended(self):
        """In a fleet, that includes its best commit's way back to the repository."""
        if self.row()["status"] in ("new", "queued", "running"):
            return False
        kept = [attempt["commit"] for attempt in self.attempts() if attempt["outcome"] == "merged"]
        tip = self.world.lab.git("for-each-ref", "--format=%(objectname)", f"refs/heads/pawl/{self.name}")
        return not kept or tip == kept[-1]

    def check(self):
        self.check_spending()
        row = self.row()
        require(row["stop_reason"] == "budget", f"it is {row['status']}: {row['status_message']}")
        kept = {str(attempt["number"]) for attempt in self.attempts() if attempt["outcome"] == "merged"}
        require(kept == set(self.paid()) - {"unwritten"}, f"paid for {self.paid()}, and kept {kept}")
        require(self.world.lab.git("show", f"pawl/{self.name}:value.txt") == "98", "the change is not whole")
        return False
