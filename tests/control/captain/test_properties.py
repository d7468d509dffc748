"""The captain under random orders of results, crashes and people's acts. Only the runners and git are stood in for."""

import json
import os
from itertools import count

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from control.fleet import branches, reports
from control.models import Question
from control.services import cards, fleet, missions, projects
from pawl_compat.adapters.daemon import run_mission
from runs.card.records.packet import Report
from runs.card.records.results import WorkerResult
from runs.errors import ConflictError
from tests.support.missions import card, definition
from tests.support.tiers import LADDER, route

ANY = ["lost", "stopped", "provider"]
ENDS = {
    "work": ["partial", "failed", "blocked", "nothing_to_do", "gate_red", "base_red", "crashed", *ANY],
    "screen": ["unclear", *ANY],
    "review": ["retry", "impossible", "unclear", *ANY],
    "recover": ["partial", "failed", "unclear", *ANY],
    "land": ["conflict", "gate_red", "base_red", "lost", "stopped"],
}
LANES = [{"id": "x", "paths": ["x"]}, {"id": "y", "paths": ["y"]}, {"id": "z", "writes": False, "required": False}]
SHAPES = [{}, {"lanes": LANES}, {"best_of": 2}, {"pipeline": "p"}, {"pipeline": "p", "lanes": LANES}]
PHASES = [{"name": "look", "writes": False}, {"name": "build"}, {"name": "check", "writes": False}]
COMMITS = (f"{number:040}" for number in count())


@pytest.fixture
def moves(monkeypatch):
    moved = []
    monkeypatch.setattr(branches, "tip", lambda mission: mission.tip)
    monkeypatch.setattr(branches, "move", lambda mission, commit: moved.append(commit))
    monkeypatch.setattr(branches, "move_here", lambda mission, commit: moved.append(commit))
    monkeypatch.setattr(branches, "interrupt", lambda mission: None)
    return moved


def report(attempt, chance):
    end = "stopped" if attempt.halt else "complete" if chance.random() < 0.7 else chance.choice(ENDS[attempt.kind])
    proposes = ["Next", f"After {attempt.card.key}"] if chance.random() < 0.15 else []
    writes = attempt.kind == "land" or (attempt.kind == "work" and json.loads(attempt.packet)["phase"]["writes"])
    return Report(
        end=end,
        commit=next(COMMITS) if writes else None,
        reclaimed=end in ("lost", "crashed") and chance.random() < 0.5,
        failure="auth" if end == "provider" else None,
        p_defect=chance.choice([0.01, 0.3, 0.9]) if (attempt.kind, end) == ("screen", "complete") else None,
        winner=chance.choice("12?"),
        result=WorkerResult(result="phase_complete", follow_ups=proposes) if attempt.kind == "work" else None,
    )


def act(mission, owner, chance, *, meddles):
    """One thing happens. False if nothing is left that could."""
    acts = [
        lambda attempt=attempt: reports.deliver(attempt, report(attempt, chance))
        for attempt in mission.attempts.all().in_flight()
        for _ in range(3)
    ]
    for question in Question.objects.unanswered().filter(mission=mission):
        choice = chance.choice([each for each in question.choices if question.card or each != "cancel"])
        acts.append(lambda question=question, choice=choice: missions.answer(question, choice, "", by=owner))
    for proposed in mission.cards.filter(state="proposed"):
        acts += [lambda c=proposed: cards.approve(c, by=owner), lambda c=proposed: cards.reject(c, "", by=owner)]
    if mission.status == "paused":
        acts.append(lambda: missions.resume(mission, by=owner))
    if acts and meddles and chance.random() < 0.1:
        victim = chance.choice(list(mission.cards.all()))
        acts = [
            lambda: cards.edit(victim, {"brief": next(COMMITS)}, by=owner),
            lambda: cards.cancel(victim, by=owner),
            lambda: cards.retry(victim, by=owner),
            lambda: missions.pause(mission, by=owner),
            *(lambda a=attempt: missions.stop_attempt(a, by=owner) for attempt in victim.attempts.all().in_flight()),
        ]
    if acts:
        chance.choice(acts)()
    return bool(acts)


def check_history(mission, moves):
    by_key = {each.key: each for each in mission.cards.all()}
    landings = {each.key: each.attempts.filter(phase="land", outcome="complete").last() for each in by_key.values()}
    for each in by_key.values():
        attempts = list(each.attempts.all())
        for attempt in attempts:
            needs = [by_key[need] for need in each.needs.split()]
            assert all(
                need.state == "done" and need.decisions.last().number < attempt.dispatched_by.number for need in needs
            )
            assert each.origin == "person" or each.decided_by
            rivals = [
                a
                for a in attempts
                if a.number < attempt.number and (a.lane == attempt.lane or not (a.lane and attempt.lane))
            ]
            assert all(rival.ended_at and rival.ended_at <= attempt.started_at for rival in rivals)
        strong_work = [a.number for a in attempts if a.kind == "work" and a.tier == "strong" and a.commit]
        cheap = [a.number for a in attempts if a.tier == "cheap"]
        assert not (strong_work and cheap) or max(cheap) < min(strong_work)
        if each.commit:
            landed = json.loads(landings[each.key].packet)["work"]
            passed = [json.loads(a.packet)["work"] for a in attempts if (a.kind, a.outcome) == ("review", "complete")]
            passed += [json.loads(a.packet)["work"] for a in attempts if a.evidence.get("p_defect") == 0.01]
            assert landed in passed or each.questions.filter(choice="accept").exists()
    assert sorted(set(moves[1:])) == sorted(moves[1:]) == sorted(each.commit for each in by_key.values() if each.commit)


@settings(
    max_examples=int(os.environ.get("PAWL_EXAMPLES", "12")),
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=["generate"],
)
@given(st.randoms(use_true_random=True))
@pytest.mark.slow
def test_no_card_runs_twice_or_early_and_every_mission_ends_or_waits_on_a_person(lab, owner, moves, chance):
    keys = "abcd"[: chance.randint(1, 4)]
    plan = [
        card(key, needs=[n for n in keys[:i] if chance.random() < 0.4], **chance.choice(SHAPES))
        for i, key in enumerate(keys)
    ]
    limits = {"max_parallel": chance.randint(1, 4), "max_attempts": 2, "max_follow_ups": 2, "max_subphases": 2}
    extra = {"limits": limits, "pipelines": {"p": {"phases": PHASES}}, "approval": {"landing": chance.random() < 0.3}}
    if chance.random() < 0.5:
        extra |= {"roles": {"screener": "true"}, "screening": {"accept_below": 0.1}}
    moves.clear()
    with transaction.atomic():
        project = projects.register(str(lab.repo), by=owner)
        for tier in LADDER["tiers"]:
            fleet.save_route(route(tier), by=owner)
        roles = chance.choice([{"auditor": "true"}, {"worker": LADDER, "auditor": LADDER}])
        mission = missions.submit(project, definition(cards=plan, **roles, **extra), by=owner)
        for step in count():
            assert step < 1500, "it goes round in circles"
            flying = mission.attempts.all().in_flight()
            assert flying.exclude(kind="land").count() <= limits["max_parallel"]
            assert flying.filter(phase="land").count() <= 1
            try:
                if not act(mission, owner, chance, meddles=step < 60):
                    run_mission(mission.pk)
                    mission.refresh_from_db()
                    if not act(mission, owner, chance, meddles=False):
                        break
            except ConflictError:
                pass
            if chance.random() < 0.7:  # else the next result comes before the captain has looked
                run_mission(mission.pk)
            mission.refresh_from_db()
        assert mission.has_ended or (mission.status == "waiting" and "which won't land" in mission.status_message)
        assert mission.wake_at is None or mission.wake_at > timezone.now()
        check_history(mission, moves)
        transaction.set_rollback(True)
