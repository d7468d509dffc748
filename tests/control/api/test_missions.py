"""Steering missions and cards through the API."""

import pytest

from tests.support.missions import WRITE, card, first, says


@pytest.mark.slow
def test_a_plan_is_made_anew_and_approved_and_its_mission_is_paused_advanced_and_cancelled(bridge, api):
    planner = first(says(cards=[card("a")]), says(cards=[card("b")]))
    assert bridge.run(cards=[], planner=planner) == "waiting"
    mission = f"missions/{bridge.mission.pk}"
    api(f"POST {mission}/replan", {"text": "Think smaller."})
    assert (bridge.settle(), bridge.card("b").state, "Think smaller." in bridge.file(2)) == (
        "waiting",
        "proposed",
        True,
    )
    api(f"POST {mission}/approve-plan")
    assert api(f"POST {mission}/pause")["status"] == "paused"
    assert api(f"POST {mission}/cards", card("c", needs=["b"]), code=201)["needs"] == ["b"]
    assert api(f"POST {mission}/resume")["status"] == "active"
    assert (bridge.settle(), list(bridge.landed())) == ("completed", ["b.txt", "c.txt"])

    bridge.run(progression="single_step")
    mission = f"missions/{bridge.mission.pk}"
    api(f"POST {mission}/advance")
    bridge.settle()
    (decision,) = api(f"GET decisions?mission={bridge.mission.pk}")["items"]
    assert api(f"GET decisions/{decision['id']}")["record"]["stop"]["reason"] == "await_fan_in"
    assert api(f"POST {mission}/cancel")["status"] == "cancelled"


def test_follow_ups_are_edited_moved_approved_and_rejected(bridge, api):
    assert bridge.run(f"{WRITE}; {says(result='phase_complete', follow_ups=list('WXYZ'))}") == "waiting"
    w, x, y, z = (f"cards/{card.pk}" for card in bridge.mission.cards.filter(state="proposed"))
    assert "Did you mean 'title'" in api(f"POST {w}/approve", {"titel": "Other"}, code=422)["detail"]
    assert api(f"GET {w}")["state"] == "proposed"
    approved = api(f"POST {w}/approve", {"title": "Other", "brief": "Do less."})
    assert (approved["title"], approved["brief"], approved["decided_by"]) == ("Other", "Do less.", "owner")
    assert api(f"PATCH {x}", {"brief": "Do more."})["state"] == "proposed"
    approved = api(f"POST {x}/approve")
    assert (approved["title"], approved["brief"], approved["decided_by"]) == ("X", "Do more.", "owner")
    assert api(f"POST {y}/reject", {"reason": "Not now."})["reason"] == "Not now."
    api(f"POST {z}/move", {"position": 0})
    assert api(f"POST {z}/reject")["state"] == "rejected"
    assert [card.title for card in bridge.mission.cards.all()] == ["Z", "Card a", "Other", "X", "Y"]


@pytest.mark.slow
def test_an_attempt_is_stopped_its_question_answered_and_a_cancelled_card_retried(bridge, api):
    bridge.submit(f"{first('echo > $OUT/$PAWL_CARD; sleep 300', 'true')}; {WRITE}", cards="ab")
    bridge.started("a"), bridge.started("b")
    api(f"POST attempts/{bridge.card().attempts.get().pk}/stop")
    assert api(f"POST cards/{bridge.card('b').pk}/cancel")["state"] == "cancelled"
    assert bridge.settle() == "waiting"
    answered = api(f"POST questions/{bridge.question().pk}/answer", {"choice": "retry", "text": "Be quick."})
    assert (answered["choice"], answered["answer"], answered["answered_by"]) == ("retry", "Be quick.", "owner")
    api(f"POST cards/{bridge.card('b').pk}/retry")
    assert (bridge.settle(), list(bridge.landed())) == ("completed", ["a.txt", "b.txt"])


@pytest.mark.slow
def test_outside_cards_are_claimed_and_reported_or_released_and_run_locally(bridge, api):
    assert bridge.run(cards=[card(key, executor="external") for key in "ab"]) == "waiting"
    a, b = (f"cards/{bridge.card(key).pk}" for key in "ab")
    assert [api(f"POST {each}/claim")["progress"]["claimed_by"] for each in (a, b)] == ["owner"] * 2
    api(f"POST {a}/report", {"commit": bridge.lab.commit({"mine.txt": "mine"}), "summary": "By hand."})
    bridge.lab.git("reset", "-q", "--hard", "HEAD^")
    assert api(f"POST {b}/release")["progress"]["claimed_by"] == ""
    assert api(f"POST {b}/run-locally", {"reason": "Nobody came."})["reason"] == "Nobody came."
    assert (bridge.settle(), list(bridge.landed())) == ("completed", ["b.txt", "mine.txt"])
