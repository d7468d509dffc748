"""Records a release's surface, and an installation that it leaves with work of every kind unfinished.

Run it in a checkout of the release, with that checkout's Python. It writes `tests/released/COMMIT/` in this tree:

    cd RELEASE && PYTHONPATH=THIS_TREE .venv/bin/python -m tests.released.record

The agents behave one way now, and another once a test has made `$OUT/upgraded`.
"""

import hashlib
import json
import os
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import django

from tests.released import installation, surface
from tests.support.lab import Lab, wait_for
from tests.support.missions import DONE, PASS, WRITE, card, definition, says, until
from tests.support.webhook import Webhook

WORK = f"{WRITE}; {DONE}"
LANES = [card("a", lanes=[{"id": lane, "paths": [f"a{lane}.txt"]} for lane in "xy"])]
# What the API says of the data, for the tests to hold later code to.
LISTS = ["projects", "experiments", "experiments/1/events", "experiments/1/guidance", "missions", "cards", "attempts"]
LISTS += ["questions", "questions?answered=true", "decisions", "fan-ins", "routes", "users", "reviews"]
LISTS += ["notifications/destinations", "notifications/deliveries"]


def before_upgrade(now, later=WORK):
    return f"if test -e $OUT/upgraded; then {later}; else {now}; fi"


def prints(event):
    return f"echo {shlex.quote(json.dumps(event))}"


def metered(command):
    return {"command": command, "format": "opencode"}


SPENDS = prints(
    {"type": "step_finish", "part": {"reason": "stop", "cost": 0.25, "tokens": {"input": 90, "output": 10}}}
)
REFUSED = prints({"type": "error", "error": {"name": "ProviderAuthError", "data": {"message": "Bad API key."}}})
SIGNED_OUT = metered(before_upgrade(f"{REFUSED}; exit 1"))


class Recorder:
    def __init__(self, lab, webhook):
        self.lab, self.webhook = lab, webhook
        installation.add_forge(lab)
        score = "$(({iter} % 2 ? 100 - {iter} : 200))"
        waits = f"test {{iter}} != 3 || {{ echo > $OUT/third; {until('pause-asked')}; }}"
        lab.experiment(f"{waits}; echo {score} > value.txt", n=6, iteration={"parallel": 2})
        config = lab.folder / "config.toml"
        config.write_text(config.read_text().replace('total_budget = "1h"', 'deadline = "2200-01-01T00:00:00Z"'))
        self.server = installation.Client(lab)
        wait_for(lambda: self.server.items("workers"))
        self.server.kill()
        self.sql("UPDATE control_worker SET name = 'built-in'")  # in place of this machine's name
        self.server.start()

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.lab.home / "pawl.sqlite3")) as database, database:
            database.execute(statement, values)

    def submit(self, title, *args, **keys):
        body = {"project_id": 1, "definition": definition(*args, title=title, **keys)}
        return self.server.post("missions", body, code=201)["id"]

    def wait(self, pk, status):
        wait_for(lambda: self.server.get(f"missions/{pk}")["status"] == status)

    def run(self, status, title, *args, **keys):
        self.wait(pk := self.submit(title, *args, **keys), status)
        return pk

    def team(self):
        self.lab.pawl("user", "add", "operator", "--role", "operator")
        self.server.post("notifications/destinations", {"name": "hook", "url": self.webhook.url}, code=201)
        self.server.post("routes", {"name": "main", "tier": "strong", "agent": SIGNED_OUT | {"stdin": "prompt"}})

    def experiment(self):
        self.server.post("experiments/1/guidance", {"text": "Try odd numbers."})
        self.server.post("experiments/1/start")
        self.lab.noted("third")
        self.server.post("experiments/1/pause")
        (self.lab.out / "pause-asked").touch()
        self.server.until(status="paused")

    def delivered(self):
        worker = metered(f"{SPENDS}; {WORK}")
        pk = self.run("completed", "delivered", worker, cards=LANES, auditor=PASS, gate="true", pull_request=True)
        wait_for(lambda: self.server.get(f"missions/{pk}")["delivery"])
        (self.lab.out / "gh-is-down").touch()
        pk = self.run("completed", "undelivered", pull_request=True)
        wait_for(lambda: self.server.get(f"missions/{pk}")["delivery"])

    def waiting(self):
        idle = f"if test $PAWL_LANE = y; then {says(result='nothing_to_do')}; else {WORK}; fi"
        self.run("waiting", "lane question", idle, cards=LANES)
        self.run("waiting", "role question", SIGNED_OUT)
        self.run("waiting", "route question", {"tier": "strong"})
        self.run("waiting", "landing question", approval={"landing": True})
        self.run("waiting", "follow-up", f"{WRITE}; {says(result='phase_complete', follow_ups=['More'])}")
        self.run("waiting", "plan", cards=[], planner=says(cards=[card("a"), card("b", needs=["a"])]))

    def paused(self):
        self.paused_by_a_person("paused by a person", pull_request=True)
        self.paused_by_a_person("only a variable", pull_request=False, variables={"pull_request": True})
        fails = before_upgrade(says(result="failed", summary="Stuck."))
        self.run("paused", "paused by itself", fails, cards="ab", limits={"max_attempts": 1})

    def paused_by_a_person(self, title, **keys):
        """Its attempt ends during the pause, so the captain is yet to read the result."""
        name = title.replace(" ", "-")
        pk = self.submit(
            title, f"echo > $OUT/{name}; {before_upgrade(until(f'{name}-paused'), 'true')}; {WORK}", **keys
        )
        self.lab.noted(name)
        self.server.post(f"missions/{pk}/pause")
        (self.lab.out / f"{name}-paused").touch()
        wait_for(lambda: self.server.items(f"attempts?mission={pk}")[0]["outcome"])

    def under_way(self):
        half = "echo before > half.txt; echo > $OUT/agent; sleep 300"
        self.submit("killed in the agent", before_upgrade(half, f"echo after > rest.txt; {DONE}"))
        worker = before_upgrade(f"echo before > a.txt; {DONE}", f"echo after > a.txt; {DONE}")
        self.submit("killed in the gate", worker, gate=before_upgrade("echo > $OUT/gate; sleep 300", "test -s a.txt"))
        pk = self.submit("queued", cards=[card("a", labels=["gpu"])])
        self.lab.noted("agent")
        self.lab.noted("gate")
        wait_for(lambda: self.server.items(f"attempts?mission={pk}"))

    def unsent_notice(self):
        """Notices are made in the order of the missions, so all the others are there once the last one is."""
        wait_for(lambda: any(title.startswith("paused by itself") for title in self.webhook.titles))
        wait_for(lambda: not self.server.items("notifications/deliveries?state=pending"))
        self.webhook.status = 500
        self.run("waiting", "contest", cards=[card("a", best_of=2)])
        wait_for(lambda: any(each["error"] for each in self.server.items("notifications/deliveries?state=pending")))

    def save(self, folder):
        answers = [[path, item] for path in LISTS for item in self.server.items(path)]
        self.server.kill()  # first, so that it can't replace the runners
        self.lab.close()
        digests = [hashlib.sha256(token.encode()).hexdigest() for token in (installation.TOKEN, self.server.token)]
        self.sql("UPDATE control_token SET digest = ? WHERE digest = ?", *digests)
        installation.save(self.lab, folder, self.webhook)
        text = "".join(json.dumps(answer, separators=(",", ":")) + "\n" for answer in answers)
        (folder / "api.jsonl").write_text(text.replace(str(self.lab.base), "@BASE@"))


def main():
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], text=True).strip()
    folder = Path(__file__).with_name(commit)
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch, Webhook() as webhook, closing(Lab(Path(scratch).resolve())) as lab:
        os.environ.update(
            PAWL_HOME=f"{scratch}/surface", PAWL_DATABASE_URL="", DJANGO_SETTINGS_MODULE="control.settings"
        )
        django.setup()
        (folder / "surface.json").write_text(json.dumps(surface.describe(), indent=0) + "\n")
        recorder = Recorder(lab, webhook)
        recorder.team()
        recorder.experiment()
        recorder.delivered()
        recorder.waiting()
        recorder.paused()
        recorder.under_way()
        recorder.unsent_notice()
        recorder.save(folder)


if __name__ == "__main__":
    main()
