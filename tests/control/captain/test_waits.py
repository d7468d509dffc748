"""Whatever isn't moving says what it waits for."""

from control.captain.snapshot import OpenAttempt
from control.captain.status import waits_of_attempts
from runs.card.records.packet import End, Kind, Report


def waiting(card: str | None, waits_for: str, report: Report | None = None) -> OpenAttempt:
    return OpenAttempt(id=1, number=1, card=card, kind=Kind.WORK, waits_for=waits_for, report=report)


def test_like_waits_are_joined_and_an_attempt_that_has_reported_waits_for_nothing():
    attempts = [
        waiting("a", "a free seat"),
        waiting("a", "a free seat"),
        waiting(None, "room on the disk"),
        waiting("b", "a free seat"),
        waiting("c", ""),
        waiting("d", "the remote", Report(end=End.LOST)),
    ]
    assert waits_of_attempts(attempts) == ["“a”, “b” wait for a free seat", "the planner waits for room on the disk"]


def test_many_waits_stay_short():
    alike = waits_of_attempts([waiting(f"c{n}", "a free seat") for n in range(100)])
    unlike = waits_of_attempts([waiting(f"c{n}", f"label {n}") for n in range(100)])
    assert alike == ["“c0”, “c1”, “c2”, “c3”, “c4” and 95 more wait for a free seat"]
    assert unlike[4:] == ["“c4” waits for label 4", "others wait too, as their attempts' pages say"]
