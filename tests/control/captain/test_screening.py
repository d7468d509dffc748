"""A screening read sends a change back, lets it skip the auditor, or leaves it to the auditor."""

import json
import os
import signal
from datetime import timedelta

import pytest
from django.utils import timezone

from control.delivery import descriptions
from control.models import Route
from control.services import fleet, missions, reviews
from runs.agents.failures import Failure
from runs.card.records.packet import End, Halt
from runs.git.repository import Repository
from tests.support.missions import DONE, PASS, WRITE, card, first, says, until

pytestmark = pytest.mark.slow

BARS = {"accept_below": 0.1}
LOW = says(p_defect=0.0123)
COMMIT = "c" * 40


def message_of(bridge, key="a"):
    return bridge.lab.git("log", "-1", "--format=%B", bridge.card(key).commit)


def ends_of(bridge, key):
    return [f"{attempt.phase} {attempt.outcome}" for attempt in bridge.card(key).attempts.all()]


def test_each_band_goes_its_way_and_the_record_says_who_read_the_change(bridge):
    high = first(says(p_defect=0.9123, feedback="Mind the last row."), LOW)
    middle = """echo 'Unsure. {"p_defect": 0.3123}'"""
    screener = (
        f"test $PAWL_PHASE = screen; touch stray; case $PAWL_CARD in low) {LOW};; mid) {middle};; *) {high};; esac"
    )
    keys = {"cards": ["low", "mid", "high"], "auditor": PASS, "roles": {"screener": screener}, "screening": BARS}
    assert bridge.run(**keys) == "completed"
    assert ends_of(bridge, "low") == ["build complete", "screen complete", "land complete"]
    assert ends_of(bridge, "mid") == ["build complete", "screen complete", "audit complete", "land complete"]
    assert ends_of(bridge, "high") == [*["build complete", "screen complete"] * 2, "land complete"]
    assert bridge.landed() == {"low.txt": "1", "mid.txt": "1", "high.txt": "2"}
    assert bridge.charged("high") == 1
    assert "Mind the last row." in bridge.file(bridge.card("high").attempts.all()[2].number)

    audit = bridge.card("mid").attempts.get(kind="review").number
    assert "0.3123" not in bridge.file(audit) + bridge.file(audit, "packet.json")

    assert "Review: screened, with a chance of a defect of 0.0123" in message_of(bridge, "low")
    assert "audit" not in message_of(bridge, "low")
    assert "Review: passed by an auditor" in message_of(bridge, "mid")
    assert descriptions.describe(bridge.mission, Repository(bridge.lab.repo)).body.count("only screened") == 2


def test_a_screener_that_fails_in_any_way_leaves_it_to_the_auditor(bridge):
    faults = {
        "silent": "true",
        "crash": f"{LOW}; exit 3",
        "seven": says(p_defect=7),
        "torn": f"""{LOW}; echo '{{"p_defect": 0.9}}'""",
    }
    screener = "case $PAWL_CARD in " + "".join(f"{key}) {fault};; " for key, fault in faults.items()) + "esac"
    assert bridge.run(cards=list(faults), auditor=PASS, roles={"screener": screener}, screening=BARS) == "completed"
    for key in faults:
        assert ends_of(bridge, key) == ["build complete", "screen unclear", "audit complete", "land complete"]
        assert bridge.charged(key) == 0
    assert not bridge.mission.questions.exists()


def test_a_change_too_long_for_the_prompt_is_audited_whatever_its_figure(bridge):
    worker = f"seq 60000 > a.txt; {DONE}"
    assert bridge.run(worker, auditor=PASS, roles={"screener": LOW}, screening=BARS) == "completed"
    assert bridge.ends()[1:3] == ["screen complete", "review complete"]
    assert bridge.mission.decisions.filter(summary__contains="too long").exists()


def test_a_red_gate_never_reaches_the_screener_and_a_person_still_approves(bridge):
    keys = {"gate": "grep -q 2 a.txt || ! test -e a.txt", "approval": {"landing": True}, "screening": BARS}
    assert bridge.run(auditor=PASS, roles={"screener": LOW}, **keys) == "waiting"
    assert bridge.ends() == ["work gate_red", "work complete", "screen complete"]
    assert bridge.answer("approve") == "completed"
    assert bridge.card().load_progress().passes == 0
    assert "Review: screened, with a chance of a defect of 0.0123; approved by a person" in message_of(bridge)


def test_the_screening_of_a_killed_runner_is_left_to_the_auditor(bridge):
    screener = f"echo $PPID > $OUT/pid.new; mv $OUT/pid.new $OUT/pid; {until('never')}"
    bridge.submit(f"{WRITE}; {DONE}", auditor=PASS, roles={"screener": screener}, screening=BARS)
    os.kill(int(bridge.started("pid")), signal.SIGKILL)
    assert bridge.settle() == "completed"
    assert bridge.ends() == ["work complete", "screen unclear", "review complete", "land complete"]


def screening(bridge, by_hand, screener="true", **keys):
    """Submit a mission, complete its card's work, and return what is then at work."""
    bridge.submit(**{"auditor": "true", "roles": {"screener": screener}, "screening": BARS, **keys})
    [work] = by_hand.turn()
    by_hand.report(work, End.COMPLETE, commit=COMMIT)
    [attempt] = by_hand.turn()
    return attempt


def after(by_hand, attempt, end=End.COMPLETE, **report):
    by_hand.report(attempt, end, **report)
    [following] = by_hand.turn()
    return following


@pytest.mark.parametrize(
    ("end", "report"),
    [
        (End.LOST, {}),
        (End.STOPPED, {}),
        (End.STOPPED, {"halt": Halt.BUDGET}),
        (End.PROVIDER, {"failure": Failure.AUTH}),
        (End.PROVIDER, {"failure": Failure.RATE_LIMITED}),
    ],
)
def test_a_screener_that_is_cut_short_is_not_run_again(bridge, by_hand, end, report):
    audit = after(by_hand, screening(bridge, by_hand), end, **report)
    assert audit.kind == "review"
    assert json.loads(audit.packet)["resumes"] is None
    assert not bridge.mission.questions.exists()


@pytest.mark.parametrize(
    "away", [{"enabled": False}, {"resting_until": timezone.now() + timedelta(days=9)}], ids=["off", "resting"]
)
def test_a_screener_whose_routes_are_away_holds_nothing_up(bridge, by_hand, away):
    agent = {"command": "true", "stdin": "prompt"}
    fleet.save_route({"name": "r", "tier": "cheap", "agent": agent}, by=bridge.owner)
    Route.objects.update(**away)
    assert screening(bridge, by_hand, {"tier": "cheap"}).kind == "review"
    assert "a route of the tier cheap" in bridge.attempt(2).notes
    assert not bridge.mission.questions.exists()


def test_a_card_that_asks_for_two_audits_gets_both_after_one_screening(bridge, by_hand):
    attempt = after(by_hand, screening(bridge, by_hand, cards=[card("a", reviews=2)]), p_defect=0)
    after(by_hand, after(by_hand, attempt))
    assert [each.kind for each in bridge.mission.attempts.all()] == ["work", "screen", "review", "review", "land"]


@pytest.mark.parametrize(("report", "is_claimed"), [({"p_defect": 0.3}, True), ({"end": End.UNCLEAR}, False)])
def test_with_no_auditor_only_a_figure_is_claimed(bridge, by_hand, report, is_claimed):
    landing = after(by_hand, screening(bridge, by_hand, auditor=None), **report)
    assert landing.kind == "land"
    message = json.loads(landing.packet)["message"]
    assert ("Review: screened" in message) is is_claimed
    assert "audit" not in message


def test_work_that_the_gate_has_not_seen_goes_straight_to_the_auditor(bridge, by_hand):
    bridge.submit(auditor="true", roles={"screener": "true"}, screening=BARS)
    recovery = after(by_hand, by_hand.turn()[0], End.CRASHED, commit=COMMIT)
    assert after(by_hand, recovery).kind == "review"


def test_a_persons_request_for_changes_lapses_the_screening_even_of_the_same_commit(bridge, by_hand):
    landing = after(by_hand, screening(bridge, by_hand), p_defect=0)
    reviews.request_changes(bridge.card(), COMMIT, reviews.Remarks(text="Rename it."), by=bridge.owner)
    work = after(by_hand, landing, End.STOPPED)
    assert bridge.card().load_progress().screening is None
    again = after(by_hand, work, commit=COMMIT)
    assert again.kind == "screen"
    assert "Rename it." in again.packet


def test_a_person_who_stops_the_screener_is_asked_what_comes_next(bridge, by_hand):
    attempt = screening(bridge, by_hand)
    missions.stop_attempt(attempt, by=bridge.owner)
    by_hand.report(attempt, End.STOPPED)
    assert by_hand.turn() == []
    assert bridge.question().kind == "stopped"


def test_a_person_can_overrule_a_screener_that_has_used_up_the_cards_attempts(bridge, by_hand):
    by_hand.report(screening(bridge, by_hand, limits={"max_attempts": 1}), End.COMPLETE, p_defect=0.9123)
    assert by_hand.turn() == []
    assert bridge.question().choices == ["retry", "overrule", "fail", "cancel"]
    own_words, _, quoted = bridge.question().text.partition("\n")
    assert own_words.endswith("to the auditor if there is one. The last time, the screener said:")
    assert "Overrule" not in quoted
    missions.answer(bridge.question(), "overrule", "It is fine.", by=bridge.owner)
    [audit] = by_hand.turn()
    assert audit.kind == "review"
    assert json.loads(audit.packet)["work"] == {"": COMMIT}
    assert "0.9123" not in audit.packet


def test_a_commit_names_both_the_auditor_and_the_person(bridge, by_hand):
    audit = after(by_hand, screening(bridge, by_hand, approval={"landing": True}), p_defect=0.3)
    by_hand.report(audit, End.COMPLETE)
    assert by_hand.turn() == []
    missions.answer(bridge.question(), "approve", "", by=bridge.owner)
    [landing] = by_hand.turn()
    assert "Review: passed by an auditor; approved by a person" in landing.packet


def test_a_screener_spends_the_missions_budget(bridge, by_hand):
    metered = {"command": "true", "format": "claude"}
    attempt = screening(bridge, by_hand, metered, worker=metered, auditor=metered, limits={"usd": 1})
    by_hand.report(attempt, End.COMPLETE, p_defect=0.3, usd=1)
    assert by_hand.turn() == []
    assert bridge.question().kind == "budget"


@pytest.mark.parametrize(
    ("shape", "phases"),
    [
        ({"best_of": 2}, ["build", "build", "audit", "screen"]),
        (
            {"lanes": [{"id": "x", "paths": ["x"]}, {"id": "y", "paths": ["y"]}]},
            ["build", "build", "combine", "screen"],
        ),
        ({"pipeline": "p"}, ["tests", "build", "screen"]),
        ({"script": "echo 1 > a"}, ["build", "screen"]),
    ],
)
def test_only_the_cards_whole_change_is_screened(bridge, shape, phases):
    pipelines = {"p": {"phases": [{"name": "tests"}, {"name": "build"}]}}
    worker = f'echo $PAWL_PHASE > "${{PAWL_LANE:-a}}"; {DONE}'
    cards = [card("a", **shape)]
    auditor = says(verdict="DONE", winner="2")
    status = bridge.run(
        worker, cards=cards, auditor=auditor, roles={"screener": LOW}, screening=BARS, pipelines=pipelines
    )
    assert status == "completed"
    assert [attempt.phase for attempt in bridge.mission.attempts.all()] == [*phases, "land"]


def test_a_card_in_steps_is_screened_once_as_a_whole(bridge):
    cards = [card("a", steps=[{"key": "one", "brief": "One."}, {"key": "two", "brief": "Two."}])]
    keys = {"gate": "true", "auditor": PASS, "roles": {"screener": LOW}, "screening": BARS}
    assert bridge.run(f"echo 1 > $PAWL_STEP; {DONE}", cards=cards, **keys) == "completed"
    assert [attempt.phase for attempt in bridge.mission.attempts.all()][-3:] == ["combine", "screen", "land"]
    assert bridge.lab.git("log", f"main..{bridge.mission.branch}").count("Review: screened") == 2


def test_a_screeners_rejections_move_the_worker_up_a_tier(bridge, by_hand):
    for tier in ("cheap", "strong"):
        fleet.save_route({"name": tier, "tier": tier, "agent": {"command": "true", "stdin": "prompt"}}, by=bridge.owner)
    attempt = screening(bridge, by_hand, worker={"tiers": ["cheap", "strong"]}, limits={"max_attempts": 1})
    work = after(by_hand, attempt, p_defect=0.9, summary="Mind the last row.")
    assert work.tier == "strong"
    assert "Mind the last row." in work.packet
