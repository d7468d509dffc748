"""Putting the morning's summary together."""

from datetime import datetime

from control.models import Experiment, Mission
from control.models.missions import MissionStatus
from control.services import inbox
from control.services.morning import stopped, waiting
from control.services.morning.costs import Costs, spent_at_work
from control.services.morning.entries import Morning
from control.services.morning.landed import Landed
from runs.experiment.results.status import Status

SHOWN = 8  # entries of each section


def since(start: datetime, now: datetime, limit: int = SHOWN) -> Morning:
    """What has happened after `start`, and what waits now. It reads rows alone: no file, and no git."""
    costs = Costs(start, now)
    landed = Landed(start, now)
    missions = Mission.objects.filter(status__in=(MissionStatus.PLANNING, MissionStatus.ACTIVE))
    in_the_inbox = inbox.waiting_count()
    return Morning(
        since=start,
        until=now,
        waiting=waiting.section(in_the_inbox, limit),
        stopped=stopped.section(start, now, landed, costs, limit),
        landed=landed.section(costs, limit),
        changes=landed.changes,
        spent=costs.total,
        at_work=missions.count() + Experiment.objects.filter(status=Status.RUNNING).count(),
        spent_at_work=spent_at_work(),
        in_the_inbox=in_the_inbox,
    )
