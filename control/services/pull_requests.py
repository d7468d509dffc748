"""Delivering a run's branch, and asking the forge about its pull request."""

import time

from control.delivery import automatic, following, pull_requests
from control.delivery.pushing import PushLeave, StillMergingError
from control.models import Experiment, Mission, User
from control.models.deliverable import DeliveryState
from control.services import audit, permissions
from runs.errors import ConflictError, PawlError

_PATIENCE = 15  # seconds, with a merge of others' commits. After that the push follows unasked
_ACTIONS: dict[str, str] = {
    DeliveryState.COMPLETE: "delivered",
    DeliveryState.PUSHED: "pushed",
    DeliveryState.WAITING: "delivery_waits",
    DeliveryState.FAILED: "delivery_failed",
}


def deliver(target: Experiment | Mission, *, by: User, include_private: bool = False) -> None:
    """Push the branch, and open or update its pull request.

    `include_private` also pushes the commits that the run began on, though the remote lacks them.
    """
    permissions.require_operator(by)
    run = owner_of_branch(target)
    leave = PushLeave.ALL if include_private else PushLeave.ON_THE_BRANCH
    try:
        _deliver_patiently(run, leave)
    except PawlError as error:
        is_partly_done = run.delivery_state == DeliveryState.PUSHED and run.delivery == str(error)
        _record(by, run, DeliveryState.PUSHED if is_partly_done else DeliveryState.FAILED, str(error))
        raise
    _record(by, run, run.delivery_state, run.delivery)


def deliver_unasked(run: Experiment | Mission) -> bool:
    """Deliver a run if that is due. Returns whether that has come to an end, which is then recorded."""
    has_ended = automatic.deliver_if_due(run)
    if has_ended:
        _record(audit.PAWL, run, run.delivery_state, run.delivery)
    return has_ended


def refresh(target: Experiment | Mission, *, by: User) -> None:
    """Read the pull request now."""
    permissions.require_operator(by)
    run = owner_of_branch(target)
    if not run.pull_request:
        raise ConflictError(f"{run} has no pull request. Deliver it first.")
    following.follow(run)


def owner_of_branch(run: Experiment | Mission) -> Experiment | Mission:
    """The run whose pull request it is. A mission may only mend an experiment's."""
    return (run.mends if isinstance(run, Mission) else None) or run


def _deliver_patiently(run: Experiment | Mission, leave: PushLeave) -> None:
    """If others' commits must be merged first, give that a moment."""
    try:
        pull_requests.push_and_open(run, leave)
    except StillMergingError:
        give_up = time.monotonic() + _PATIENCE
        while run.delivery_state == DeliveryState.WAITING and time.monotonic() < give_up:
            time.sleep(0.3)
            automatic.deliver_if_due(run)
            run.refresh_from_db()
        if run.delivery_state in (DeliveryState.FAILED, DeliveryState.PUSHED):
            raise PawlError(run.delivery) from None


def _record(by: User | str, run: Experiment | Mission, state: str, words: str) -> None:
    audit.record(by, f"{type(run).__name__.lower()}.{_ACTIONS[state]}", run, words)
