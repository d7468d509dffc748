"""Delivering a run's branch at a person's word."""

from control.delivery import pull_requests
from control.models import Experiment, Mission, User
from control.services import audit, permissions


def deliver(target: Experiment | Mission, *, by: User) -> None:
    """Push the branch, and open a pull request if it has none."""
    permissions.require_operator(by)
    audit.record(by, f"{type(target).__name__.lower()}.delivered", target)
    pull_requests.push_and_open(target)
