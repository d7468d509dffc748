"""Taking the report of a card's attempt. One that comes twice, or late, changes nothing."""

from django.db import transaction
from django.utils import timezone

from control.models import Attempt, Mission, Route
from runs.agents.failures import REMEDIES, back_off
from runs.card.records.packet import End, Report


@transaction.atomic
def deliver(attempt: Attempt, report: Report, **columns: object) -> bool:
    now = timezone.now()
    # The mission's row first, as the captain takes it, so that the two can't deadlock.
    mission = Mission.objects.filter(pk=attempt.mission_id or 0, epoch=attempt.epoch)
    if not mission.select_for_update().values_list("pk"):
        return False
    current = Attempt.objects.in_flight().filter(pk=attempt.pk, generation=attempt.generation)
    if not current.update(**Attempt.ending(report, now), **columns):
        return False
    mission.touch(wake_at=now)
    if route := attempt.route and Route.objects.select_for_update().filter(name=attempt.route).first():
        if report.failure in REMEDIES:
            route.enabled, route.reason = False, report.notes
        elif report.failure:
            route.failures += 1
            route.resting_until, route.reason = report.resets_at or now + back_off(route.failures), report.notes
        elif report.end not in (End.LOST, End.STOPPED):
            route.failures = 0
        route.save()
    return True
