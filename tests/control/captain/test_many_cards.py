"""Taking in outside cards costs in step with their number."""

from control.captain import packets
from control.models.progress import Progress
from control.services import external_cards
from tests.support.missions import card


def outside(count):
    return [card(f"c{number}", executor="external") for number in range(count)]


def count_calls(monkeypatch, owner, name):
    calls = []
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or real(*args))
    return calls


def test_ten_times_the_outside_cards_are_read_at_most_ten_times_as_often(bridge, monkeypatch):
    reads = count_calls(monkeypatch, Progress, "parse")
    bridge.submit(cards=outside(16))
    for_a_tenth = len(reads)
    reads.clear()
    bridge.submit(cards=outside(160))
    assert 0 < len(reads) <= 10 * for_a_tenth
    assert bridge.mission.decisions.count() == 1
    assert set(bridge.states().values()) == {"ready"}


def test_any_of_them_can_be_claimed_and_that_prepares_no_packet(bridge, monkeypatch):
    bridge.submit(cards=[*outside(20), "local", card("later", executor="external", needs=["local"])])
    prepared = count_calls(monkeypatch, packets, "for_lane")
    external_cards.claim(bridge.card("c17"), by=bridge.owner)
    assert prepared == []
    assert [bridge.card(key).state for key in ("c17", "local", "later")] == ["working", "working", "waiting"]
