"""What the captain remembers of a card's steps, and what follows from a card that has landed only some of them."""

from collections.abc import Callable, Iterable

from runs.files.documents import Document


class FinishedStep(Document):
    key: str
    commit: str | None = None  # the card's work after it. None if it added nothing
    attempt: int | None = None  # the id of the one that finished it
    summary: str = ""  # for the next agents
    description: str = ""  # for its commit
    landed: str = ""  # its commit on the mission's branch


class ReworkOfSteps(Document):
    """Work on the whole change, after the steps, that changed files."""

    attempt: int | None = None  # its id
    summary: str = ""
    description: str = ""  # for the commits that take its files


class FailedStep(Document):
    """The step at which a card stopped. Only the steps before it land."""

    key: str
    finding: str = ""
    commit: str | None = None  # its saved work, on top of the steps before it
    attempt: int | None = None  # the id of its last


def with_remainders(key: str, needs: Iterable[str], remainder_of: Callable[[str], str | None]) -> list[str]:
    """All that the card `key` waits for: each of its needs, that one's remainder, and so on.

    A remainder needs the card that it goes on from, and waits neither for itself nor for its own remainder.
    """
    found = []
    for need in needs:
        found.append(need)
        while (rest := remainder_of(found[-1])) and rest != key:
            found.append(rest)
    return list(dict.fromkeys(found))
