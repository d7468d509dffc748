"""What ending a mission or a card does, in words for a confirmation."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from control.models import Mission, Question, TaskCard
from control.models.cards import SETTLED
from control.models.step_outline import step_in_hand
from control.models.step_progress import with_remainders
from runs.files.text import clipped, join_truncated

CardEnding = Literal["cancel", "fail", "drop", "reject"]

_MOST_NAMED = 10
_TITLE_CHARS = 60


class Dependents:
    """Which open cards need which, in some missions. It takes one query, so a page makes one for all its cards."""

    def __init__(self, missions: Iterable[int]) -> None:
        linked = TaskCard.objects.filter(mission__in=set(missions)).exclude(needs="", remainder="")
        rows = linked.values_list("mission", "key", "title", "state", "needs", "remainder")
        remainders: defaultdict[int, dict[str, str]] = defaultdict(dict)
        for mission, key, _, _, _, remainder in rows:
            remainders[mission][key] = remainder
        self._needed_by: defaultdict[tuple[int, str], dict[str, str]] = defaultdict(dict)
        for mission, key, title, state, needs, _ in rows:
            if state not in SETTLED:
                for need in with_remainders(key, needs.split(), remainders[mission].get):
                    self._needed_by[mission, need][key] = title

    def of(self, card: TaskCard) -> list[str]:
        """The names of the cards that can't start without this one, directly or through others, the nearest first."""
        names: dict[str, str] = {}
        keys = [card.key]
        for needed in keys:  # it grows as they are found
            for key, title in self._needed_by[card.mission_id, needed].items():
                if key not in names:
                    names[key] = _name(key, title)
                    keys.append(key)
        return list(names.values())


def of_cancelling_mission(mission: Mission) -> str:
    """The question to ask before a mission is cancelled."""
    cards = mission.cards.exclude(state__in=SETTLED).values_list("key", "title")
    names = [_name(key, title) for key, title in cards]
    sentences = [f"Cancel the mission “{mission.title}” for good? Every agent ends now, and it can't be resumed."]
    if names:
        are = "card is" if len(names) == 1 else "cards are"
        sentences.append(f"{len(names)} open {are} cancelled: {join_truncated(names, _MOST_NAMED)}.")
    return " ".join([*sentences, "What has landed stays."])


def of_ending_card(card: TaskCard, ending: CardEnding, dependents: Dependents | None = None) -> str:
    """The question to ask before a card is cancelled, failed, dropped from a plan or rejected."""
    names = (dependents or Dependents([card.mission_id])).of(card)
    question = f"{ending.capitalize()} the card {_name(card.key, card.title)}?"
    if ending == "fail" and _lands_its_first_steps(card):
        waiting = f" These wait for that card: {join_truncated(names, _MOST_NAMED)}." if names else ""
        return f"{question} Only its finished steps go on to land, and the rest becomes a card of its own.{waiting}"
    effect = "Its work stops and won't land" if card.has_started else "It won't be done"
    if ending == "fail":
        effect += ", and the mission will end as failed"
    return " ".join(filter(None, (question, f"{effect}, unless you retry the card.", blocking(names))))


def of_answering(question: Question, choice: str, dependents: Dependents | None = None) -> str:
    """The question to ask before this answer is given. It is empty for one that ends nothing."""
    if question.card and choice in ("cancel", "fail"):
        return of_ending_card(question.card, "cancel" if choice == "cancel" else "fail", dependents)
    return of_cancelling_mission(question.mission) if choice == "cancel" else ""


def blocking(names: list[str]) -> str:
    """The sentence about the cards that need one which won't land. It is empty if there are none."""
    if not names:
        return ""
    need = "1 card needs it, and is" if len(names) == 1 else f"{len(names)} cards need it, and are"
    return f"{need} blocked without it: {join_truncated(names, _MOST_NAMED)}."


def _lands_its_first_steps(card: TaskCard) -> bool:
    progress = card.load_progress()
    return step_in_hand(card.spec, progress) is not None and progress.commit is not None


def _name(key: str, title: str) -> str:
    return f"“{key}”" if title == key else f"“{clipped(title, _TITLE_CHARS)}” ({key})"
