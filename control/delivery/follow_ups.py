"""The cards that a pull request's feedback becomes. They are only proposed: no guardrail approves one."""

from django.db.models import QuerySet
from django.utils import timezone

from control.captain import applying
from control.captain.proposals import new_key
from control.delivery.feedback import Feedback
from control.delivery.mending import locked_mending
from control.delivery.standing import Run
from control.models import Mission, TaskCard
from control.models.cards import CardState, Origin
from control.notifications import missions as notices
from runs.card.settings.definition import MAX_CARDS
from runs.card.settings.spec import CardSpec

_DECIDER = "Pawl"


def cards_of(run: Run) -> QuerySet[TaskCard]:
    """Those that its pull requests have brought, whatever has become of them."""
    cards = run.cards.all() if isinstance(run, Mission) else TaskCard.objects.filter(mission__mends=run)
    return cards.exclude(source="")


def propose(run: Run, feedback: list[Feedback]) -> None:
    """Propose a card for each piece that has none yet. A mission that has ended waits again, if not cancelled."""
    if not feedback:
        return
    with applying.locked(run.pk) if isinstance(run, Mission) else locked_mending(run) as mission:
        known = set(mission.cards.values_list("source", flat=True))
        room = 0 if mission.was_cancelled else max(MAX_CARDS - mission.cards.count(), 0)
        new = list({each.source: each for each in feedback if each.source not in known}.values())[:room]
        if not new:
            return
        notices.announce_feedback(mission, TaskCard.objects.bulk_create(_cards(mission, new)))
        mission.reopen_if_ended()
    applying.run(mission.pk)


def withdraw(cards: QuerySet[TaskCard], reason: str) -> None:
    """Reject those of one run's cards that nobody has decided on."""
    undecided = cards.filter(state=CardState.PROPOSED)
    first = undecided.first()
    if first is None:
        return
    with applying.locked(first.mission_id):
        undecided.update(state=CardState.REJECTED, reason=reason, decided_by=_DECIDER, decided_at=timezone.now())
    applying.run(first.mission_id)


def _cards(mission: Mission, feedback: list[Feedback]) -> list[TaskCard]:
    keys = set(mission.cards.values_list("key", flat=True))
    last = mission.last_position()
    cards = []
    for position, each in enumerate(feedback, last + 1):
        spec = CardSpec(
            key=new_key(each.title, keys),
            title=each.title,
            brief=each.brief,
            executor="local" if "worker" in mission.definition.roles else "external",
        )
        keys.add(spec.key)
        card = TaskCard(
            mission=mission,
            **TaskCard.columns(spec),
            position=position,
            state=CardState.PROPOSED,
            origin=Origin.FOLLOW_UP,
            source=each.source,
            source_url=each.url,
            awaits_push=True,
        )
        cards.append(card)
    return cards
