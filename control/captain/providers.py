"""What follows when a provider fails an attempt: a rest, or a question once waiting won't help."""

from control.captain.decision import PendingDecision
from control.captain.snapshot import OpenAttempt
from control.models.questions import QuestionKind, Subject
from runs.agents.failures import REMEDIES, Failure
from runs.attempt.back_off import ProviderFailures, next_try, remedy, was_paid
from runs.card.records.packet import Report


def after_failure(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    """Let the attempt run again once its agent has rested, or ask a person. The fleet has rested a route already."""
    assert report.failure
    if ended.route:
        failures = decision.snapshot.routes_off.get(ended.route, ProviderFailures())
    else:
        failures = _rest_role(decision, ended, report)
    who = f"The route {ended.route}" if ended.route else f"The {ended.role}'s agent"
    if report.failure not in REMEDIES and not failures.too_many:
        decision.say(f"{who} rests: {report.notes}")
        if was_paid(report.spend):  # a provider that serves others may still fail this one card every time
            decision.repeat(report.notes)
        return
    decision.progress.repeats = 0
    after = f" after {failures.too_many}" if failures.too_many else ""
    decision.say(f"{who} is switched off{after}: {report.notes}")
    about = Subject(route=ended.route) if ended.route else Subject(role=ended.role)
    text = f"{who} is switched off{after}. {remedy(report.failure)}, then retry. The last failure:\n{report.notes}"
    decision.ask_person(QuestionKind.ROUTE, text, about=about, for_mission=True)


def _rest_role(decision: PendingDecision, ended: OpenAttempt, report: Report) -> ProviderFailures:
    """Count the failure against the role's own agent, and note until when that rests."""
    assert report.failure
    state = decision.mission_state
    now = decision.snapshot.now
    earlier = state.faults.get(ended.role, ProviderFailures())
    failures = earlier.plus_one(was_paid=was_paid(report.spend), began_at=ended.dealt_at or now, now=now)
    state.faults[ended.role] = failures
    state.limited = [role for role in state.limited if role != ended.role]
    state.rests.pop(ended.role, None)
    if until := next_try(report.failure, report.resets_at, failures, now):
        state.rests[ended.role] = until
        if report.failure is Failure.RATE_LIMITED:
            state.limited.append(ended.role)
    return failures
