"""Drawing a route for each round of an experiment that has tiers, and moving it up after a plateau."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from runs.attempt.waiting import WaitNotice
from runs.errors import PawlError
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.requests import StopListener
from runs.experiment.records.routes import DeskReply, RouteTerms, RouteUsed, RouteWanted
from runs.experiment.records.writer import RunWriter
from runs.experiment.settings import tiers
from runs.experiment.settings.limits import funds, width
from runs.experiment.settings.preflight import RunContext
from runs.experiment.settings.routes import ask_desk, require_fit
from runs.files.documents import now

_FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 30.0


@dataclass(frozen=True)
class DrawnRoute:
    terms: RouteTerms
    attempts: int  # that it has room for
    at: datetime


def draw(context: RunContext, writer: RunWriter, stop_listener: StopListener) -> DrawnRoute | None:
    """Wait for a route of the run's tier. None if the run is to stop, or its deadline passes, before one has room."""
    _move_up_after_a_plateau(context, writer)
    notice = WaitNotice(context.folder.path, writer.tell_of_wait)
    started = time.monotonic()
    pause = _FIRST_PAUSE
    reply = _ask_for_a_route(context, writer)
    has_waited = not reply.routes
    while not reply.routes:
        notice(reply.waits_for, time.monotonic() - started if reply.needs_a_person else 0)
        stop_listener.sleep(min(pause, (writer.state.deadline - now()).total_seconds()))
        if stop_listener.is_called_on() or now() >= writer.state.deadline:
            break
        pause = min(2 * pause, _LONGEST_PAUSE)
        reply = _ask_for_a_route(context, writer)
    if has_waited:
        notice("", time.monotonic() - started)
    if not reply.routes:
        return None
    require_fit(context.folder, context.config, reply.routes[0])
    return DrawnRoute(reply.routes[0], reply.attempts, now())


def give_back(context: RunContext, writer: RunWriter, drawn: DrawnRoute, verdicts: Sequence[Verdict]) -> None:
    """Free the route's places, and have it rest if its provider failed."""
    used = RouteUsed(route=drawn.terms.route, began_at=drawn.at)
    if fault := next((verdict.fault for verdict in verdicts if verdict.fault), None):
        failed = next((record for record in reversed(writer.recent) if record.failure), writer.recent[-1])
        used.failure = fault.failure
        used.resets_at = fault.reset(now())
        used.notes = failed.notes
        used.charged = failed.charged
    try:
        ask_desk(context.folder, context.config, used=used)
    except PawlError as error:  # the next look at the run's files frees them too
        writer.warn(f"The route {used.route} wasn't told how its attempts ended, since {error}")


def _move_up_after_a_plateau(context: RunContext, writer: RunWriter) -> None:
    state = writer.state
    state.tier = tiers.tier_in_force(state, context.config)
    above = tiers.next_tier(state, context.config)
    if above and (why := tiers.plateau(state, context.config)):
        writer.move_up(above, f"Moved up from the tier {state.tier} to {above} after {why}.")


def _ask_for_a_route(context: RunContext, writer: RunWriter) -> DeskReply:
    config = context.config
    state = writer.state
    caps = config.budget.each & funds(state, config).share(1)
    wanted = RouteWanted(tier=state.tier, first=writer.next_number, most=width(state, config), caps=caps)
    try:
        return ask_desk(context.folder, config, wanted=wanted)
    except PawlError as error:
        return DeskReply(waits_for=f"the database ({error})", needs_a_person=True)
