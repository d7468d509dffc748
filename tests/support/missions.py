"""Missions with real runners, git and rows, whose engine turns in the test's own process."""

import json
import shlex

import tomli_w

from control.captain.engine import Engine
from control.fleet import presence
from control.models import Question
from control.services import missions, projects
from runs.card.folder import AttemptFolder
from tests.support.lab import wait_for

WRITE = 'echo "$PAWL_ATTEMPT" > "$PAWL_CARD$PAWL_LANE.txt"'


def says(**result):
    return f'echo {shlex.quote(json.dumps(result))} > "$PAWL_RESULT_FILE"'


def first(once, then):
    """One command the first time that this agent runs, and another from then on."""
    return f'if mkdir "$OUT/once-$PAWL_CARD-$PAWL_PHASE-$PAWL_LANE" 2>/dev/null; then {once}; else {then}; fi'


def until(name):
    return f"until test -e $OUT/{name}; do sleep .02; done"


DONE, PASS = says(result="phase_complete", summary="Did it."), says(verdict="DONE")


def card(key, **keys):
    return {"key": key, "title": f"Card {key}", "brief": f"Do {key}.", **keys}


def definition(worker=f"{WRITE}; {DONE}", *, cards=("a",), auditor=None, planner=None, **keys):
    """A role is a command, or its whole table."""
    roles = {"worker": worker, "auditor": auditor, "planner": planner, **keys.pop("roles", {})}
    roles = {name: {"command": role} if isinstance(role, str) else role for name, role in roles.items() if role}
    roles = {name: {"stdin": "prompt", **role} if "command" in role else role for name, role in roles.items()}
    cards = [card(each) if isinstance(each, str) else each for each in cards]
    return tomli_w.dumps({"title": "Test", "goal": "The goal.", **keys, "roles": roles, "cards": cards})


class Bridge:
    def __init__(self, lab, owner):
        self.lab, self.owner, self.engine = lab, owner, Engine()
        self.project = projects.register(str(lab.repo), by=owner)

    def submit(self, *args, **keys):
        self.mission = missions.submit(self.project, definition(*args, **keys), by=self.owner)

    def run(self, *args, **keys):
        self.submit(*args, **keys)
        return self.settle()

    def until(self, condition):
        def turned():
            self.engine.tick()
            presence.beat(self.engine.tender.worker)
            self.mission.refresh_from_db()
            return condition()

        return wait_for(turned, 90)

    def settle(self):
        """The status in which the mission comes to rest."""
        is_busy = self.mission.attempts.filter(is_tended=True).exists
        self.until(lambda: self.mission.status not in ("planning", "active") and not is_busy())
        return self.mission.status

    def started(self, name):
        self.until((self.lab.out / name).exists)
        return self.lab.noted(name)

    def card(self, key="a"):
        return self.mission.cards.get(key=key)

    def states(self):
        return dict(self.mission.cards.values_list("key", "state"))

    def ends(self):
        return [f"{attempt.kind} {attempt.outcome}" for attempt in self.mission.attempts.all()]

    def attempt(self, number):
        return self.mission.attempts.get(number=number)

    def file(self, number, name="prompt.md"):
        return (AttemptFolder.of(self.mission.pk, number).path / name).read_text()

    def charged(self, key="a"):
        return json.loads(self.card(key).progress).get("charged", 0)

    def question(self):
        return Question.objects.unanswered().get(mission=self.mission)

    def answer(self, choice, text=""):
        missions.answer(self.question(), choice, text, by=self.owner)
        return self.settle()

    def landed(self):
        paths = self.lab.git("diff", "--name-only", "main", self.mission.branch).splitlines()
        return {path: self.lab.git("show", f"{self.mission.branch}:{path}") for path in paths}

    def decided(self):
        """Each decision's stop reason and source, from its file."""
        files = sorted((self.lab.home / f"missions/{self.mission.pk}/orchestration/attempts").iterdir())
        assert [path.name for path in files] == [
            f"attempt-{n + 1:04}.json" for n in range(self.mission.decisions.count())
        ]
        records = [json.loads(path.read_text()) for path in files]
        return [(record["stop"]["reason"], record["scheduler_decision"]["decision_source"]) for record in records]
