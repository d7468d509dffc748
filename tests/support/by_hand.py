"""A mission whose attempts are dealt and reported by the test, with no runner, on a clock that it can move."""

from datetime import timedelta

from django.utils import timezone

from control.captain import applying, branch_moves
from control.fleet import heartbeat, reports, scheduler
from control.models import Attempt, BranchMove, Mission, Worker
from runs.agents.usage import Charge, Spend
from runs.card.records.packet import Report


class ByHand:
    def __init__(self, bridge, monkeypatch):
        self.bridge = bridge
        self.ahead = timedelta()
        real_now = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: real_now() + self.ahead)
        heartbeat.join("here", is_built_in=True)

    def turn(self, **later):
        """Move the clock on, let the captain and the scheduler do what is due, and return the attempts at work."""
        self.ahead += timedelta(**later)
        Worker.objects.exclude(beat_at=None).update(beat_at=timezone.now())
        for _ in range(2):
            self._decide()
            scheduler.assign_queued(timezone.now())
        self._decide()
        self.bridge.mission.refresh_from_db()
        return list(self.bridge.mission.attempts.all().in_flight().exclude(dealt_at=None))

    def report(self, attempt, end, *, usd=0, **keys):
        spend = Spend(charged=Charge(usd=usd))
        assert reports.deliver(attempt, Report(end=end, spend=spend, **keys), **Attempt.columns(spend))

    def _decide(self):
        for mission in Mission.objects.due(timezone.now()):
            applying.run(mission.pk)
        for move in BranchMove.objects.all():
            branch_moves.finish(move, branch_moves.carry_out(move, is_wanted=branch_moves.is_wanted(move)))
            applying.run(move.mission_id)
