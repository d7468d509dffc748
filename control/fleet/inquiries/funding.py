"""Whether an inquiry may spend, and how much."""

from datetime import datetime

from control.fleet import routes, waits
from control.fleet.allowances import Allowances
from control.fleet.inquiries.subjects import InquirySubject, route_of
from control.fleet.waits import QueueWait
from control.models.totals import total_spend
from runs.agents.budget import Caps
from runs.agents.usage import Charge
from runs.card.records.packet import Budgets
from runs.errors import ConflictError


def require_funds(subject: InquirySubject, now: datetime) -> Caps:
    """What is left of the run's budget. Raises ConflictError, with the reason, if no wait would bring an answer."""
    cap, spent = _budget_of_the_run(subject)
    if reached := cap.reached(spent):
        raise ConflictError(f"The run has spent its budget ({reached}), and a question is charged to it.")
    if subject.attempt.route:
        route = route_of(subject.attempt)
        trouble = waits.of_a_route(route, now, limit="", spent=Allowances(list, now).reached_by(route))
        if trouble.needs_a_person:
            raise ConflictError(f"The agent can't be asked, since its route {trouble.words.rstrip('.')}.")
    return cap.less(spent)


def grant(subject: InquirySubject, now: datetime) -> Budgets | QueueWait:
    """Its time and its share of the budgets, or what it must wait for. No write."""
    left = require_funds(subject, now)
    attempt = subject.attempt
    agent = subject.agent.settings
    allowances = Allowances(list, now)
    budgets = Budgets(seconds=subject.seconds, stand_in=subject.budget.stand_in(attempt.spend.charged))
    budgets.limit_to(subject.budget.each)
    if attempt.route:
        route = route_of(attempt)
        limit = routes.limit_reached(route, now)
        if limit or route.status != "up" or not allowances.grant_from_route(route, agent, budgets):
            return waits.of_a_route(route, now, limit=limit, spent=None)
        budgets.limit_to(route.budget.each)
        budgets.stand_in = route.budget.stand_in(budgets.stand_in)
        budgets.pacing = route.pacing()
    if attempt.mission and not allowances.grant_from_mission(attempt.mission, agent, budgets):
        return waits.FOR_THE_MISSIONS_BUDGET
    if attempt.experiment:
        budgets.limit_to(left)
    return budgets


def _budget_of_the_run(subject: InquirySubject) -> tuple[Caps, Charge]:
    """Its cap, and what has been charged against that."""
    attempt = subject.attempt
    if attempt.experiment:
        return subject.budget.whole, attempt.experiment.spend.charged
    assert attempt.mission
    return subject.budget.whole.times(attempt.mission.load_state().grants), total_spend(mission=attempt.mission).charged
