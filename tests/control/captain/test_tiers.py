"""Cards on their way up the tiers, through the real captain and scheduler."""

import json
from itertools import count

import pytest

from control.models import Question, Route
from control.services import cards, fleet, missions
from runs.card.records.packet import Packet
from runs.errors import ConfigError
from tests.support.missions import PASS, card, first
from tests.support.tiers import GATE, LADDER, SOLVES, SOLVES_THE_EASY, route

pytestmark = pytest.mark.slow
COMMITS = (f"{number:040}" for number in count(1))
LANES = [{"id": "x", "paths": ["x"]}, {"id": "y", "paths": ["y"]}]


def add_routes(bridge, **commands):
    for tier, command in commands.items():
        fleet.save_route(route(tier, command), by=bridge.owner)


@pytest.fixture
def ends(bridge, by_hand):
    """Ends the attempts at work in these ways in turn, and gives the kind and tier of each and of the next."""
    add_routes(bridge, cheap="true", mid="true", strong="true")

    def end_in_turn(*ways, **keys):
        seen = []
        for way in ways:
            attempt = by_hand.turn()[0]
            seen.append(attempt)
            end, _, words = way.partition(" ")
            commit = next(COMMITS) if attempt.kind == "work" else None
            by_hand.report(attempt, end, notes=words, summary=words, commit=commit, **keys)
        return ", ".join(f"{attempt.kind} {attempt.tier}".strip() for attempt in (*seen, *by_hand.turn()))

    return end_in_turn


def last_packet(bridge):
    return Packet.model_validate_json(bridge.mission.attempts.last().packet)


def test_a_person_is_asked_only_at_the_top_and_a_retry_or_an_edit_stays_there(bridge, ends):
    bridge.submit(LADDER, limits={"max_attempts": 2})
    assert ends("failed one", "failed two") == "work cheap, work cheap, work strong"
    packet = last_packet(bridge)
    assert packet.work == {"": bridge.attempt(2).commit}
    assert "one" in packet.briefing["What the earlier tiers found"]
    assert not Question.objects.exists()
    assert ends("failed three", "failed three") == "work strong, work strong"
    assert bridge.question().kind == "exhausted"
    cards.retry(bridge.card(), by=bridge.owner)
    assert ends() == "work strong"
    cards.edit(bridge.card(), {"brief": "Otherwise."}, by=bridge.owner)
    assert ends("stopped") == "work strong, work strong"


def test_one_card_that_is_exhausted_twice_is_not_two_cards(bridge, ends):
    bridge.submit(limits={"max_attempts": 1})
    ends("failed")
    cards.retry(bridge.card(), by=bridge.owner)
    ends("failed")
    assert bridge.mission.questions.filter(kind="exhausted").count() == 2
    assert (bridge.mission.pause_cause, bridge.mission.load_state().exhausted) == ("", 1)


def test_cards_that_only_move_up_do_not_pause_the_mission(bridge, ends):
    bridge.submit(LADDER, cards="abc", limits={"max_attempts": 1})
    assert ends("failed", "failed", "failed").endswith("work strong, work strong, work strong")
    assert bridge.mission.status == "active"
    ends("failed", "failed")
    assert bridge.mission.pause_cause == "exhausted"


@pytest.mark.parametrize(
    ("ways", "question"),
    [
        (["blocked"], "blocked"),
        (["nothing_to_do"], "nothing_to_do"),
        (["unclear"] * 3, "unclear"),
        (["complete", "impossible"], "impossible"),
    ],
)
def test_what_would_be_a_question_goes_to_the_stronger_worker_first(bridge, ends, ways, question):
    bridge.submit(LADDER, auditor=PASS)
    assert ends(*ways).endswith(", work strong")
    assert not Question.objects.exists()
    assert "cheap" not in ends(*ways)
    assert bridge.question().kind == question


@pytest.mark.parametrize(
    ("end", "keys", "runs"),
    [
        ("lost", {}, 4),
        ("provider", {"failure": "auth"}, 1),
        ("base_red", {}, 1),
        ("stopped", {"halt": "budget"}, 6),
        ("stopped", {"halt": "person"}, 1),
        ("crashed", {"blameless": True}, 3),
        ("blocked", {"blameless": True}, 1),
    ],
)
def test_what_is_not_the_agents_fault_ends_in_a_question_on_the_cheap_tier(bridge, ends, end, keys, runs):
    bridge.submit(LADDER, limits={"max_attempts": 1})
    assert ends(*[end] * runs, **keys) == ", ".join(["work cheap"] * runs)
    assert bridge.question()
    Route.objects.update(enabled=True)
    missions.answer(bridge.question(), "retry", "", by=bridge.owner)
    assert ends() == "work cheap"


def test_a_cheap_tier_that_rests_or_is_off_is_waited_for(bridge, ends):
    bridge.submit(LADDER)
    assert ends("provider", failure="rate_limited") == "work cheap"
    assert "cheap-1 rests" in bridge.mission.attempts.last().waits_for
    Route.objects.filter(tier="cheap").update(enabled=False)
    bridge.submit(LADDER)
    assert ends() == ""
    assert "no route of the tier cheap is switched on" in bridge.mission.status_message


def test_a_cheap_auditor_follows_the_work_up_also_to_read_a_crash(bridge, ends):
    bridge.submit(LADDER, auditor={"tier": "cheap"})
    rejected = ["complete", "retry Add a test."]
    assert ends(*rejected, *rejected) == "work cheap, review cheap, work cheap, review cheap, work strong"
    assert ends("crashed", "complete") == "work strong, recover strong, review strong"


def test_the_best_try_is_chosen_on_the_tier_of_the_strongest(bridge, ends):
    tries = card("a", best_of=2, roles=["worker", "expert"])
    bridge.submit(LADDER, auditor={"tier": "cheap"}, roles={"expert": {"tier": "strong"}}, cards=[tries])
    assert ends("complete", "complete") == "work cheap, work strong, review strong"


def test_lanes_that_fall_short_together_move_their_role_one_tier(bridge, ends):
    bridge.submit({"tiers": ["cheap", "mid", "strong"]}, cards=[card("a", lanes=LANES)], limits={"max_attempts": 1})
    assert ends("failed", "blocked") == "work cheap, work cheap, work mid, work mid"
    assert ends("complete", "failed") == "work mid, work mid, work strong"
    assert not Question.objects.exists()


def test_a_lane_at_its_top_is_not_helped_by_another_lanes_ladder(bridge, ends):
    lanes = [LANES[0] | {"role": "fixed"}, LANES[1]]
    bridge.submit(LADDER, roles={"fixed": {"tier": "mid"}}, cards=[card("a", lanes=lanes)], limits={"max_attempts": 1})
    assert ends("failed", "complete") == "work mid, work cheap"
    assert bridge.question().kind == "exhausted"


def test_later_phases_stay_on_the_tier_that_the_card_has_reached(bridge, ends):
    phases = [{"name": "build"}, {"name": "check", "writes": False}]
    bridge.submit(LADDER, cards=[card("a", pipeline="p")], pipelines={"p": {"phases": phases}})
    refused = ["complete", "failed It is slow."]
    assert ends(*refused, *refused, "complete") == ", ".join(["work cheap"] * 4 + ["work strong"] * 2)


@pytest.mark.parametrize(("ways", "question"), [(["unclear"] * 3, "unclear"), (["impossible"], "impossible")])
def test_an_auditor_moves_up_before_a_person_is_asked(bridge, ends, ways, question):
    bridge.submit(auditor=LADDER)
    assert ends("complete", *ways).endswith("review cheap, review strong")
    ends(*ways)
    assert bridge.question().kind == question


def test_a_planner_moves_up_before_a_person_is_asked(bridge, ends):
    bridge.submit(LADDER, cards=[])
    assert ends(*["unclear no plan"] * 3) == "plan cheap, plan cheap, plan cheap, plan strong"
    ends(*["unclear no plan"] * 3)
    assert bridge.question().kind == "unclear"


def test_a_tier_with_no_route_is_refused_at_the_start(bridge):
    add_routes(bridge, cheap="true")
    with pytest.raises(ConfigError, match=r"roles.worker.tiers.*no route has the tier 'strong'"):
        bridge.submit(LADDER)


def test_the_strong_agent_gets_the_findings_and_the_saved_work_and_the_card_says_why(bridge, client):
    add_routes(bridge, cheap=SOLVES_THE_EASY, strong=SOLVES)
    assert bridge.run(LADDER, cards=["alike"], gate=GATE) == "completed"
    assert bridge.ends() == ["work gate_red", "work gate_red", "work complete", "land complete"]
    assert bridge.landed() == {"alike.txt": "right", "alike.notes": "2"}
    assert "On the tier cheap:\n\n```\nthe gate exited 1:\nalike.txt:wrong" in bridge.file(3)
    pk = bridge.card("alike").pk
    client.force_login(bridge.owner)
    shown = client.get(f"/api/v1/cards/{pk}").json()
    assert shown["tier"] == "strong"
    assert [move["why"] for move in shown["tier_moves"]] == ["it failed twice in the same way"]
    assert "since it failed twice in the same way" in client.get(f"/cards/{pk}/").text


def test_a_red_base_moves_no_card_up_even_on_its_only_attempt(bridge):
    add_routes(bridge, cheap=SOLVES, strong=SOLVES)
    assert bridge.run(LADDER, gate="false", limits={"max_attempts": 1}) == "waiting"
    assert bridge.ends() == ["work base_red"]


def test_a_runner_that_dies_moves_no_card_up(bridge):
    add_routes(bridge, cheap=first("kill -9 $PPID; sleep 60", SOLVES), strong=SOLVES)
    assert bridge.run(LADDER, limits={"max_attempts": 1}) == "completed"
    assert bridge.ends()[0] == "work crashed"
    assert not bridge.mission.attempts.filter(tier="strong").exists()


def test_an_agent_that_is_cut_off_at_its_cap_moves_no_card_up(bridge):
    turn = {"type": "assistant", "message": {"id": "m", "usage": {"input_tokens": 9000, "output_tokens": 1}}}
    add_routes(bridge, cheap=first(f"echo '{json.dumps(turn)}'; sleep 60", SOLVES), strong=SOLVES)
    assert bridge.run(LADDER, limits={"max_attempts": 1, "attempt_tokens": 5000}) == "completed"
    assert bridge.ends()[0] == "work crashed"
    assert not bridge.mission.attempts.filter(tier="strong").exists()
