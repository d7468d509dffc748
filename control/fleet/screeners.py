"""Ending a screening read that no route can take, so that its card goes to the auditor and doesn't wait."""

from datetime import datetime

from control.fleet import reports, routes
from control.fleet.allowances import Allowances
from control.models import Attempt
from runs.card.records.packet import End, Kind, Report


def end_if_its_routes_are_away(attempt: Attempt, allowances: Allowances, now: datetime) -> bool:
    """End a queued screening read whose routes are all off, resting or out of budget. A busy route is waited for."""
    if attempt.kind != Kind.SCREEN or not attempt.tier:
        return False
    if not all(map(allowances.reached_by, routes.up(now).filter(tier=attempt.tier))):
        return False
    notes = f"it would have to wait for {routes.wait_for(attempt.tier, allowances, now).words}"
    return reports.deliver(attempt, Report(end=End.STOPPED, notes=notes))
