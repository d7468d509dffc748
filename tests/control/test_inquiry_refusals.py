"""Who may ask what about which work, and what a question waits for. No runner starts."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from control.fleet.inquiries.queue import InquiryQueue
from control.models import Inquiry, Role, User, Worker
from control.services import inquiries
from runs.agents.usage import Charge
from runs.card.records.packet import End
from runs.errors import ConfigError, ConflictError
from tests.support.asking import PRICED
from tests.support.missions import card

pytestmark = pytest.mark.slow


def assign(inquiry):
    InquiryQueue(timezone.now).assign(timezone.now())
    inquiry.refresh_from_db()
    return inquiry


def test_bad_questions_and_cards_with_no_agent_are_refused_with_the_reason(bridge, by_hand, client):
    cards = ["a", card("later", needs=["a"]), card("scripted", script="true"), card("outside", executor="external")]
    bridge.submit(cards=cards)
    by_hand.turn()
    viewer = User.objects.create(username="viewer", role=Role.VIEWER)

    for text, cause in (("", "is empty"), (" \n\u200b", "is empty"), ("x" * 10_001, "at most 10,000")):
        with pytest.raises(ConfigError, match=cause):
            inquiries.ask(bridge.card(), text, by=bridge.owner)
    for key in ("later", "scripted", "outside"):
        with pytest.raises(ConflictError, match=f"on {key}, so there is none to ask"):
            inquiries.ask(bridge.card(key), "Why?", by=bridge.owner)
    with pytest.raises(PermissionDenied):
        inquiries.ask(bridge.card(), "Why?", by=viewer)
    asked = [inquiries.ask(bridge.card(), f"Why {number}?", by=bridge.owner) for number in range(5)]
    with pytest.raises(ConflictError, match="5 questions wait"):
        inquiries.ask(bridge.card(), "And why?", by=bridge.owner)
    with pytest.raises(PermissionDenied):
        inquiries.stop(asked[0], by=viewer)

    client.force_login(viewer)
    assert client.get(f"/api/v1/cards/{bridge.card().pk}/inquiries").json()["count"] == 5
    assert "so there is none to ask" in client.get(bridge.card("scripted").get_absolute_url()).content.decode()


def test_it_waits_for_a_share_of_the_budget_and_then_holds_it(bridge, by_hand):
    bridge.submit({"command": "true", **PRICED}, limits={"usd": 4})
    [work] = by_hand.turn()
    inquiry = inquiries.ask(bridge.card(), "Why?", by=bridge.owner)
    follow_up = inquiries.ask(bridge.card(), "And then?", by=bridge.owner)

    assert "waits for a share of the mission's budget" in assign(inquiry).note
    by_hand.report(work, End.FAILED, usd=1)

    assert assign(inquiry).state == "running"
    assert assign(follow_up).note == "It waits for the answer to an earlier question."
    reworks = by_hand.turn()
    held = [*Inquiry.objects.all().held(), *bridge.mission.attempts.all().held()]
    assert len(held) == 1 + len(reworks)
    assert sum(held, Charge()).usd == 3


def test_one_that_no_worker_takes_can_be_stopped_and_else_fails_after_an_hour(bridge, by_hand):
    bridge.submit()
    by_hand.turn()
    Worker.objects.update(mode=Worker.Mode.HOLD)
    stopped = inquiries.ask(bridge.card(), "Why?", by=bridge.owner)
    left = inquiries.ask(bridge.card(), "How?", by=bridge.owner)

    inquiries.stop(stopped, by=bridge.owner)

    assert assign(stopped).state == "stopped"
    assert "here is held" in assign(left).note
    by_hand.ahead += timedelta(minutes=61)
    assert assign(left).state == "failed"
    assert left.note.startswith("It waited an hour for")
