"""What pages and questions say of a card whose last work is not in its change. No runner starts."""

import pytest

from control.fleet.inquiries import subjects
from control.services import cards, missions
from runs.card.records.packet import End
from tests.support.card_steps import in_steps
from tests.support.missions import card

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_machine")]

LEFT_OUT = "Your work was left out"


def finish(bridge, by_hand, *summaries):
    """End the attempts in turn, each with a commit of its own. Those whose summary says so break the gate."""
    ended = []
    for summary in summaries:
        attempt = by_hand.turn()[0]
        commit = bridge.lab.git("commit-tree", "-p", "main", "-m", summary, "main^{tree}")
        by_hand.report(attempt, End.GATE_RED if "broke" in summary else End.COMPLETE, commit=commit, summary=summary)
        attempt.refresh_from_db()
        ended.append(attempt)
    by_hand.turn()
    return ended


@pytest.fixture
def page(bridge, client):
    client.force_login(bridge.owner)
    return lambda key="a", part="": client.get(bridge.card(key).get_absolute_url() + part).text


@pytest.fixture
def partial(bridge, by_hand):
    """The work on the steps of a card that waits for approval without its second. Another card needs it."""
    both = [in_steps("one", "never", "three"), card("b", needs=["a"])]
    bridge.submit(cards=both, gate="true", approval={"landing": True}, limits={"max_attempts": 1})
    return finish(bridge, by_hand, "I did one.", "I broke it.", "Combined.")[:2]


def test_a_part_is_shown_and_asked_about_as_a_part(bridge, partial, page):
    done, failed = partial

    change = page(part="change/")
    assert "holds only 1 of the card's 3 steps.</b> Not in it: “never”, “three”." in change
    assert "I did one." in change
    assert "I broke it." not in change
    assert "build / never" in page()
    assert "0 of 1 charged to the whole change" in page()
    assert subjects.attempt_to_ask(bridge.card()) == done
    assert "[failed] never" in subjects.ending_of(done)
    assert LEFT_OUT not in subjects.ending_of(done)
    assert LEFT_OUT in subjects.ending_of(failed)

    cards.cancel(bridge.card(), by=bridge.owner)
    assert "has ended with nothing landed" in page()
    assert "are to land" not in page()


def test_what_waits_for_a_remainder_is_named_and_says_why_it_is_blocked(bridge, by_hand, partial, page, client):
    missions.answer(bridge.question(), "approve", "", by=bridge.owner)
    finish(bridge, by_hand, "Landed.")
    assert "blocked if you reject it: “Card b” (b)." in client.get("/inbox/").text
    assert "won't land" not in page("b")

    cards.reject(bridge.card("a-rest"), "Too hard.", by=bridge.owner)
    by_hand.turn()

    for words in ("It needs work that won't land", "It is the rest of a card", "Too hard.", "Retry that"):
        assert words in page("b")


def test_a_whole_change_has_each_steps_summary(bridge, by_hand, page):
    bridge.submit(cards=[in_steps("one", "two")], approval={"landing": True})
    last = finish(bridge, by_hand, "I did one.", "I did two.")[-1]

    for words in ("holds all the card's steps", "I did one.", "I did two."):
        assert words in page(part="change/")
    assert subjects.attempt_to_ask(bridge.card()) == last


def test_a_try_that_lost_speaks_neither_on_the_page_nor_for_the_card(bridge, by_hand, page):
    bridge.submit(cards=[card("a", best_of=2)], approval={"landing": True})
    won, lost = finish(bridge, by_hand, "I did it.", "I broke it.")

    assert "I did it." in page(part="change/")
    assert LEFT_OUT not in subjects.ending_of(won)
    assert LEFT_OUT in subjects.ending_of(lost)
