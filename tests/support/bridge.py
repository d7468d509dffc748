"""Missions with real runners, git and rows, whose engine turns in the test's own process."""

import json

from control.daemon.engine import Engine
from control.fleet import heartbeat
from control.models import Notice, Question
from control.services import missions, projects
from runs.card.records.folder import AttemptFolder
from tests.support.lab import wait_for
from tests.support.missions import definition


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
            heartbeat.beat(self.engine.card_supervisor.worker)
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

    def notices(self):
        """What is in the outbox."""
        return [
            (notice.kind, notice.title.removeprefix(f"{self.mission} ")) for notice in Notice.objects.order_by("id")
        ]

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
