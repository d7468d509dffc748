"""A mission in notifications, rebuild and retention."""

import json
from datetime import timedelta

from django.utils import timezone

from control.daemon.engine import Engine
from control.daemon.retention import sweep_if_due
from control.models import Artifact, Attempt, Notice, Question
from control.services import cards, missions, projects, retention
from control.services.rebuild import rebuild
from runs.card.records.folder import mission_folder
from tests.support.lab import wait_for

DEFINITION = """
title = "Tidy"
goal = "Tidy up"
[roles.worker]
command = "bash AGENT {prompt_file}"
[[cards]]
key = "a"
title = "A"
brief = "Do it"
"""


def test_a_mission_calls_once_for_each_need_and_is_swept_only_after_its_end(lab, owner, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    lab.home.mkdir()
    script, result = lab.out / "agent.sh", lab.out / "result"
    script.write_text(f'echo hello; echo $RANDOM > value.txt; cp {result} "$PAWL_RESULT_FILE"')
    result.write_text(json.dumps({"result": "blocked", "summary": "Which one?"}))
    mission = missions.submit(
        projects.register(str(lab.repo), by=owner), DEFINITION.replace("AGENT", str(script)), by=owner
    )
    engine = Engine()
    engine.stopped.set()  # or its beat would reach for the test's database from another thread

    def told_when(status):
        def reached():
            engine.tick()
            mission.refresh_from_db()
            return mission.status == status and not mission.attempts.filter(is_tended=True)

        wait_for(reached)
        return [(n.kind, n.title.removeprefix(f"{mission} ")) for n in Notice.objects.order_by("id")]

    def left_after(days):
        sweep_if_due(timezone.now() + timedelta(days))
        pins = lab.git("for-each-ref", f"refs/pawl/missions/{mission.pk}/")
        return bool(list(mission_folder(mission.pk).rglob("agent.stdout"))), bool(pins)

    assert told_when("waiting") == [("needs_you", "has a question")]
    retention.set_policy(30, 30, 30, by=owner)
    assert left_after(31) == (True, True)

    result.write_text(json.dumps({"result": "phase_complete", "follow_ups": ["One", "Two", "Three"]}))
    missions.answer(Question.objects.get(), "", "The first", by=owner)
    assert told_when("waiting")[1:] == [("needs_you", "has follow-ups to approve")]
    for card in mission.cards.filter(state="proposed"):
        cards.reject(card, "no", by=owner)
    assert told_when("completed")[2:] == [("ended", "has completed")]

    mirrored = Attempt.objects.create(
        mission=mission, number=99, is_mirrored=True, started_at=timezone.now(), ended_at=timezone.now()
    )
    for name in ("agent.stdout", "result.json"):
        Artifact.objects.create(folder=mirrored.mirror, name=name, stamp=1, content=b"{}")
    lab.git("update-ref", f"refs/pawl/missions/{mission.pk}0/another-installations", "main")
    tip = lab.git("rev-parse", mission.branch)
    assert left_after(32) == (False, False)
    assert list(Attempt.objects.get(number=99).files()) == ["pruned.txt", "result.json"]
    assert "another-installations" in lab.git("for-each-ref", "refs/pawl/")
    assert lab.git("rev-parse", mission.branch) == tip

    outcomes = list(mission.attempts.values_list("outcome"))
    events = sorted(mission.events.values_list("iter", "ts", "step"))
    mission.attempts.update(outcome="")
    mission.events.all().delete()
    rebuild()
    assert list(mission.attempts.values_list("outcome")) == outcomes
    assert sorted(mission.events.values_list("iter", "ts", "step")) == events
