"""Taking the report of a card's attempt. One that comes twice, or late, changes nothing."""

from django.db import transaction
from django.utils import timezone

from control.fleet import routes
from control.models import Attempt, Mission
from runs.card.records.packet import Report


@transaction.atomic
def deliver(attempt: Attempt, report: Report, **columns: object) -> bool:
    now = timezone.now()
    # The mission's row first, as the captain takes it, so that the two can't deadlock.
    mission = Mission.objects.filter(pk=attempt.mission_id or 0, epoch=attempt.epoch)
    if not mission.select_for_update(no_key=True).values_list("pk"):
        return False
    current = Attempt.objects.in_flight().filter(pk=attempt.pk, generation=attempt.generation)
    if "charged_usd" not in columns:  # its runner never said what it spent
        current.charge_stand_ins()
    if not current.update(**Attempt.ending(report, now), **columns):
        return False
    mission.touch(wake_at=now)
    if attempt.route:
        routes.take_report(attempt.route, report, now, began_at=attempt.dealt_at)
    return True
