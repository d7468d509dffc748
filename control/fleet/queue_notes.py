"""Putting what queued work waits for into its row. Nothing is written while that stays the same."""

from datetime import datetime

from django.db import transaction
from django.db.models import F

from control.fleet.waits import QueueWait
from control.models import Attempt, Experiment, Mission
from control.notifications.workers import announce_wait


def note_on_attempt(attempt: Attempt, wait: QueueWait, now: datetime) -> None:
    """Its captain is woken, to say so in the mission's status. That tells the team if the mission stands still."""
    if (attempt.waits_for, attempt.waits_for_a_person) == (wait.words, wait.needs_a_person):
        return
    assert attempt.mission
    with transaction.atomic():
        Mission.objects.filter(pk=attempt.mission.pk).touch(wake_at=now)  # its row first, as the captain takes it
        queued = Attempt.objects.queued().filter(pk=attempt.pk)
        if queued.update(waits_for=wait.words, waits_for_a_person=wait.needs_a_person) and wait.is_news:
            announce_wait(attempt.mission, wait.words, now)


def note_on_experiment(experiment: Experiment, wait: QueueWait, now: datetime) -> None:
    message = f"it waits for {wait.words}"
    if wait.needs_a_person:
        message += ", which needs a person"
    if experiment.status_message == message:
        return
    with transaction.atomic():
        queued = Experiment.objects.filter(pk=experiment.pk, is_queued=True)
        if queued.update(status_message=message, revision=F("revision") + 1) and (wait.needs_a_person or wait.is_news):
            announce_wait(experiment, wait.words, now)
