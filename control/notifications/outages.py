"""Telling the team that a runner has long been waiting for a disk or a remote."""

from datetime import datetime

from control.models import Experiment, Mission, Notice
from control.notifications.outbox import announce


def announce_outage(run: Experiment | Mission, what: str, now: datetime) -> None:
    """At most once a day for each run, however many of its runners wait."""
    name = f"{run.title[:120]} (mission {run.pk})" if isinstance(run, Mission) else str(run)
    announce(
        f"{run._meta.model_name}:{run.pk}:outage:{now:%Y-%m-%d}",
        Notice.Kind.NEEDS_YOU,
        f"{name} is held up",
        f"It waits for {what}. Its work is kept, and it then goes on by itself.",
        run.get_absolute_url(),
    )
