"""Writing each destination's daily digest into the outbox."""

from datetime import datetime, timedelta

from django.db import transaction
from django.urls import reverse
from django.utils.http import urlencode

from control.models import Destination, Notice
from control.notifications.digest_times import last_due
from control.notifications.outbox import announce
from control.services.morning import summary, text


def write_due(now: datetime) -> None:
    """Each begins where the last one ended, so a server that was down for days sends one that leaves nothing out."""
    for destination in Destination.objects.all():
        if Notice.Kind.DIGEST in destination.kinds:
            due = last_due(destination.digest_at, now)
            if due > (destination.digested_until or destination.created_at):
                _write(destination, due, now)


def _write(destination: Destination, due: datetime, now: datetime) -> None:
    since = destination.digested_until or now - timedelta(days=1)
    morning = summary.since(since, now)
    page = f"{reverse('overview')}?{urlencode({'since': since.isoformat()})}"
    with transaction.atomic():
        key = f"digest:{destination.pk}:{due.isoformat()}"
        announce(key, Notice.Kind.DIGEST, f"Pawl: {morning.headline}", text.in_words(morning), page, to=destination)
        Destination.objects.filter(pk=destination.pk).update(digested_until=now)
