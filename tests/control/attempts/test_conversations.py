"""Which attempts resume which conversations, with real runners; and the scheduler's preferences."""

import shutil

import pytest

from control.fleet import heartbeat
from control.fleet.conversations import latest_turn
from control.models import Attempt, Mission, Route, Worker
from control.services import fleet
from runs.agents.conversation import Conversation
from runs.card.records.packet import Budgets, Packet, Report
from tests.support.missions import DONE, PASS, WRITE, card, first, says
from tests.support.talker import talker

TALK = Conversation(program="claude", id="talk", folder="/tree")
BLOCKED = says(result="blocked", summary="Which colour?")
SEND_BACK = first(says(verdict="RETRY", feedback="Make it blue."), PASS)


def packet(step=""):
    return Packet(mission=1, card="a", kind="work", branch="b", base="c", budgets=Budgets(seconds=1), card_step=step)


def ended(number, end, *, conversation=TALK, step="", **columns):
    report = Report(end=end, conversation=conversation).model_dump_json()
    return Attempt(number=number, packet=packet(step).model_dump_json(), report=report, **{"role": "worker"} | columns)


@pytest.mark.parametrize(
    ("latest_first", "expected"),
    [
        ([], None),
        ([ended(2, "gate_red"), ended(1, "complete")], 2),
        ([ended(1, "blocked")], 1),
        ([ended(1, "complete", conversation=None)], None),
        ([ended(2, "provider", conversation=None), ended(1, "complete")], 1),
        ([ended(2, "provider"), ended(1, "complete")], 2),
        ([ended(2, "crashed"), ended(1, "complete")], None),
        ([ended(2, "lost", conversation=None), ended(1, "partial")], None),
        ([ended(2, "gate_red", tier="cheap"), ended(1, "complete")], None),
        ([ended(1, "gate_red", role="designer")], None),
        ([ended(1, "complete", step="other")], None),
        ([ended(2, "complete", step="other"), ended(1, "complete")], 1),
    ],
)
def test_a_rework_goes_on_from_the_same_workers_last_turn(latest_first, expected):
    turn = latest_turn(Attempt(role="worker"), packet(), latest_first)

    assert (turn and turn.number) == expected


def told(bridge):
    """What each attempt at work has said of its conversation."""
    attempts = bridge.mission.attempts.filter(kind="work")
    return [[e.message for e in attempt.events if e.message.startswith("The agent ")] for attempt in attempts]


@pytest.mark.slow
def test_an_answer_a_red_gate_and_an_audit_each_resume_the_worker_and_no_turn_is_charged_twice(bridge):
    work = f'grep -q Green "$TALK" && {WRITE}; grep -q "42 failed" "$TALK" && touch whole; {DONE}'
    worker = talker(bridge.lab, first(BLOCKED, work))
    auditor = talker(bridge.lab, SEND_BACK, "auditor")
    gate = "test ! -e a.txt || test -e whole || { echo $((6 * 7)) failed; false; }"
    assert bridge.run(worker, auditor=auditor, gate=gate, limits={"max_attempts": 5}) == "waiting"

    assert bridge.answer("retry", "Green.") == "completed"

    assert told(bridge) == [[], *[["The agent resumes its earlier conversation."]] * 3]
    for number, news in {2: "Green.", 3: "42 failed", 5: "Make it blue."}.items():
        assert news in bridge.file(number)
        assert "The goal." not in bridge.file(number)
    agents = bridge.mission.attempts.exclude(role="")
    assert [(each.input_tokens, each.usd) for each in agents] == [(90, pytest.approx(0.01))] * 6
    assert [each.agent_note.start.resumed for each in agents.filter(kind="review")] == [None, None]


@pytest.mark.slow
def test_a_lost_conversation_costs_no_attempt_and_the_fresh_worker_gets_a_summary(bridge, client):
    worker = talker(bridge.lab, first(f"touch begun; {BLOCKED}", f"{WRITE}; {DONE}"))
    bridge.run(worker)
    charged = bridge.charged()
    shutil.rmtree(bridge.lab.out / "talks")

    assert bridge.answer("retry", "Green.") == "completed"

    assert bridge.ends() == ["work blocked", "work complete", "land complete"]
    assert bridge.charged() == charged
    assert set(bridge.landed()) == {"begun", "a.txt"}
    assert all(words in bridge.file(2) for words in ("The goal.", "Green.", "ended with:\n\n```\nWhich colour?"))
    assert "No conversation found" in bridge.file(2, "resume.stderr")
    assert bridge.attempt(2).input_tokens == 90
    client.force_login(bridge.owner)
    shown = client.get(f"/api/v1/attempts/{bridge.attempt(2).pk}").json()
    assert not shown["resumed"]
    assert "No conversation found" in shown["why_afresh"]
    assert "The agent starts afresh, because" in client.get(bridge.attempt(2).get_absolute_url()).text


@pytest.mark.slow
def test_a_resumed_worker_is_told_what_has_landed_and_gets_its_checkout_back(bridge):
    waits_for_b = f"until test -e $OUT/b-works; do sleep .02; done; touch $OUT/a-works; {BLOCKED}"
    beside_a = "touch $OUT/b-works; until test -e $OUT/a-works; do sleep .02; done"
    at_first = f"if test $PAWL_CARD = a; then {waits_for_b}; else {beside_a}; {WRITE}; {DONE}; fi"
    bridge.run(talker(bridge.lab, first(at_first, f"{WRITE}; {DONE}")), cards=["b", card("a")])
    bridge.until(lambda: bridge.states()["b"] == "done")

    assert bridge.answer("retry", "Green.") == "completed"

    prompt = bridge.file(bridge.card().attempts.filter(kind="work").last().number)
    assert "Card b" in prompt.partition("## Landed since your last turn")[2]
    assert ", as before." in prompt


@pytest.fixture
def sent_back(bridge, by_hand):
    """sent_back(change) gives a rework's attempt. Its first try had the last of two routes, and of two workers."""

    def rework(change=lambda: None):
        for name in ("one", "two"):
            agent = {"command": "true", "stdin": "prompt"}
            fleet.save_route({"name": name, "tier": "t", "agent": agent}, by=bridge.owner)
        bridge.submit({"tier": "t"})
        by_hand.turn()
        Mission.objects.update(remote="somewhere")
        heartbeat.join("there", is_built_in=False)
        Attempt.objects.update(route="two", worker="there")
        by_hand.report(bridge.attempt(1), "gate_red", notes="red", conversation=TALK)
        change()
        [again] = by_hand.turn()
        return again

    return rework


def test_a_rework_prefers_the_route_and_the_worker_of_its_conversation(sent_back, monkeypatch):
    monkeypatch.setattr("control.fleet.jobs.send", lambda *args, **keys: None)  # that worker has no process

    again = sent_back()

    assert (again.route, again.worker) == ("two", "there")


def test_a_rework_waits_for_neither(sent_back):
    def close_both():
        Route.objects.filter(name="two").update(enabled=False)
        Worker.objects.filter(name="there").update(mode="hold")

    again = sent_back(close_both)

    assert (again.route, again.worker) == ("one", "here")
