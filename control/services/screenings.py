"""Reading the screening reads from the attempts, each with the audits of the same commit."""

import json
from dataclasses import replace

from pydantic import BaseModel, Field

from control.models import Attempt
from control.services.calibration import Calibration, Price, ScreenedChange, compare
from control.services.search import Id, Text
from runs import stored
from runs.agents.settings import AgentSettings
from runs.card.records.packet import End, Kind

MOST_READS = 2000  # the latest
_NAME_CHARS = 200


class ScreeningQuery(BaseModel):
    project: Id | None = None
    mission: Id | None = None
    screener: Text | None = Field(None, description="One of the names in `screeners`.")


def report(query: ScreeningQuery) -> Calibration:
    """The comparison for the latest reads. `screeners` lists every one, whichever the query chooses."""
    changes = _changes(query)
    of_all = compare(changes)
    if query.screener is None:
        return of_all
    chosen = [change for change in changes if change.screener == query.screener]
    return replace(compare(chosen), screeners=of_all.screeners)


def _changes(query: ScreeningQuery) -> list[ScreenedChange]:
    """Only work or a merge gives a card another commit, so the audits between a read and those are of what it read."""
    scope = {"mission__project": query.project, "mission": query.mission}
    reads = Attempt.objects.filter(kind=Kind.SCREEN, **{name: pk for name, pk in scope.items() if pk is not None})
    latest = reads.exclude(outcome="").exclude(dealt_at=None).order_by("-started_at")[:MOST_READS]
    changes = {}
    cards = set()
    for pk, card, route, packet, evidence in latest.values_list("pk", "card", "route", "packet", "evidence"):
        changes[pk] = ScreenedChange(_name_of_screener(route, packet), evidence.get("p_defect"))
        cards.add(card)
    attempts = Attempt.objects.filter(card__in=cards).order_by("card", "number")
    change = None
    for pk, kind, outcome, usd, basis in attempts.values_list("pk", "kind", "outcome", "usd", "cost_basis"):
        price = Price(usd, is_estimated=basis == "estimated")
        if kind in (Kind.WORK, Kind.LAND, Kind.SCREEN):  # as each card's first is, so `change` is never another's
            if change := changes.get(pk):
                change.price = price
        elif change and kind == Kind.REVIEW:
            _add_audit(change, outcome, price)
    return list(changes.values())


def _add_audit(change: ScreenedChange, outcome: str, price: Price) -> None:
    """A rejection is a commit's last audit, so of several auditors, one that sends it back has the last word."""
    change.audit_prices += (price,)
    if outcome == End.COMPLETE:
        change.verdict = "passed"
    elif outcome in (End.RETRY, End.IMPOSSIBLE):
        change.verdict = "sent_back"


def _name_of_screener(route: str, packet: str) -> str:
    """By the agent that ran, since a route may have been given another model since."""
    agent = stored.restore(AgentSettings, json.loads(packet)["agent"])
    label = " ".join(agent.label.split())
    return (f"{route}: {label}" if route else label)[:_NAME_CHARS].rstrip()
