"""Rows as they were stored before the typed columns, carried through the migrations that add those."""

import json

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from control.models import Command, Mission, Question, Route, TaskCard
from control.models.progress import MissionState, Progress
from runs import stored
from runs.agents.budget import Budget
from runs.agents.settings import AgentSettings
from runs.card.settings.spec import CardSpec

BEFORE = ("control", "0003_mission_events")
URL = "https://forge.example/pull/1"
RESULT = {"result": "phase_complete", "follow_ups": [{"title": "More"}], "updated_assessments": {"risk": "low"}}
PROGRESS = {"stage": "review", "strands": [{"id": "x", "result": RESULT}], "result": RESULT, "reported": RESULT}
COURSE = {"plan": "proposed", "planning": {"stage": "plan", "attempt": 2}}
NUL = {"kind": "regex", "pattern": "\0([0-9]+)"}  # JSON can hold it, and PostgreSQL's text can't
CARDS = [
    {"key": "a", "title": "Déjà vu", "lanes": [{"id": "x"}]},
    {"key": "b", "title": "B", "best_of": 2, "objective": {"command": "bench", "direction": "min", "parse": NUL}},
]
AGENT = {"preset": "codex", "prices": {"input": 1.0, "output": 2.0}}
# A mission's old columns, and one typed column that follows from them.
MISSIONS = [
    ({"status": "paused", "status_message": "paused by ann"}, "pause_cause", "person"),
    ({"status": "paused", "status_message": "So on, so the mission pauses."}, "pause_cause", "exhausted"),
    ({"status": "paused", "status_message": "it is checked out"}, "pause_cause", "error"),
    ({"status": "cancelled", "epoch": 2}, "was_cancelled", True),
    ({"status": "cancelled"}, "was_cancelled", False),
    ({"settings": '{"pull_request":true}'}, "wants_pull_request", True),
    ({"settings": '{"variables":{"pull_request":true},"pull_request":false}'}, "wants_pull_request", False),
    ({"delivery": "pawl/mission-1 is pushed to origin.", "pull_request": URL}, "delivery_state", "complete"),
    ({"delivery": "pawl/mission-1 is pushed to origin, but no"}, "delivery_state", "pushed"),
    ({"delivery": "git: nothing is pushed to it", "pull_request": URL}, "delivery_state", "failed"),
    ({"course": json.dumps(COURSE)}, "plan_state", "proposed"),
]
SUBJECTS = [("blocked", "x"), ("landing", "c0ffee"), ("route", "role:worker"), ("route", "route:r"), ("budget", "")]
# Younger than those migrations, so they take their defaults on loading.
LATER_FIELDS = {"tests", "tests_first", "waived_checks", "unit", "doubt", "unclear", "name", "file"}
LATER_FIELDS |= {"measurements", "blind_guards", "waived_guards", "min_gain", "max_samples", "measure_time"}
LATER_FIELDS |= {"steps", "finished_steps", "failed_step", "step_reworks"}
LATER_FIELDS |= {"screening", "green", "last_screening"}
LATER_FIELDS |= {"repeats", "deadline", "seconds_allowed"}
LATER_FIELDS |= {"baseline", "args", "cut_short", "commits"}
LATER_FIELDS |= {"tiers", "tier", "blameless"}
LATER_FIELDS |= {"last_exhausted", "accepted", "requested_changes"}


def as_migrated(value):
    if isinstance(value, list):
        return list(map(as_migrated, value))
    if isinstance(value, dict):
        return {key: as_migrated(inner) for key, inner in value.items() if key not in LATER_FIELDS}
    return value


@pytest.fixture
def migrated(transactional_db):
    executor = MigrationExecutor(connection)
    latest = executor.loader.graph.leaf_nodes()
    model = executor.migrate([BEFORE]).apps.get_app_config("control").get_model
    try:
        project = model("Project").objects.create(path="/a")
        for number, (columns, _, _) in enumerate(MISSIONS):
            mission = model("Mission").objects.create(project=project, title=number, **{"settings": "{}", **columns})
        for card, progress in zip(CARDS, (json.dumps(PROGRESS), ""), strict=True):
            mission.cards.create(key=card["key"], written=json.dumps(card), progress=progress)
        for kind, subject in SUBJECTS:
            mission.questions.create(kind=kind, subject=subject)
        model("Route").objects.create(name="r", settings=AGENT, limits={"usd": 5.0})
        project.experiments.create(name="x", settings={"pull_request": True}).commands.create(action="anything")
    finally:
        MigrationExecutor(connection).migrate(latest)


@pytest.mark.slow
def test_the_columns_are_filled_and_the_json_is_made_whole(migrated):
    for number, (old, column, value) in enumerate(MISSIONS):
        assert getattr(Mission.objects.get(title=number), column) == value, old
    assert list(Question.objects.values_list("lane", "commit", "role", "route")) == [
        ("x", "", "", ""),
        ("", "c0ffee", "", ""),
        ("", "", "worker", ""),
        ("", "", "", "r"),
        ("", "", "", ""),
    ]
    assert Command.objects.get().action == "write"
    assert Command.objects.get().experiment.wants_pull_request

    started, unstarted = TaskCard.objects.all()
    assert started.stage == "review"
    assert not unstarted.has_started
    assert started.search_text == "a\nDéjà vu\nx"
    assert as_migrated(json.loads(started.progress)) == as_migrated(Progress(**PROGRESS).model_dump(mode="json"))
    assert as_migrated(json.loads(started.mission.course)) == as_migrated(
        MissionState(**COURSE).model_dump(mode="json")
    )
    assert as_migrated(json.loads(started.written)) == as_migrated(stored.to_stored(CardSpec(**CARDS[0])))
    assert as_migrated(json.loads(unstarted.written)) == as_migrated(stored.to_stored(CardSpec(**CARDS[1])))
    assert Route.objects.get().settings == as_migrated(stored.to_stored(AgentSettings(**AGENT)))
    assert Route.objects.get().limits == stored.to_stored(Budget(usd=5.0))
