"""Deliveries that nobody asks for just then: of a run that has ended well, of a mend, and of one that had to wait."""

from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from control.delivery import follow_ups, pull_requests
from control.delivery.claims import claiming, unclaimed
from control.delivery.gh import ForgeError, ForgeUnusableError
from control.delivery.pull_requests import DeliveryEndedError
from control.delivery.pushing import PushLeave, StillMergingError
from control.delivery.standing import Run
from control.models import Experiment, Mission, Notice, TaskCard
from control.models.cards import SETTLED, CardState
from control.models.deliverable import DeliveryState
from control.models.missions import MissionStatus
from control.notifications.outbox import announce
from runs.errors import PawlError
from runs.experiment.results.status import Status
from runs.git.command import DeclinedPushError, RemoteError
from runs.outages import is_disk_full

TRIES = 12  # which outlast a forge's rate limit of an hour
_FIRST_WAIT = timedelta(seconds=5)  # it doubles
_LONGEST_WAIT = timedelta(minutes=30)
_IS_UNFINISHED = Q(delivery_state=DeliveryState.WAITING) | Q(delivery_tries__gt=0)


def due() -> list[Run]:
    """The runs whose delivery is to be tried now."""
    missions = _due_missions().select_related("project").defer("source")
    return [*missions, *_due_experiments().select_related("project")]


def deliver_if_due(run: Run) -> bool:
    """Claim the run and deliver it. Returns whether that has come to an end, good or bad, that is news.

    After a crash, or with the remote or the forge away, it is due again a few times.
    """
    runs = _due_missions() if isinstance(run, Mission) else _due_experiments()
    with claiming(runs, run.pk, delivery_tries=F("delivery_tries") + 1) as is_claimed:
        if not is_claimed:
            return False
        run.refresh_from_db()
        commit = run.tip if isinstance(run, Mission) else run.best_commit
        mends = list(follow_ups.cards_of(run).filter(state=CardState.DONE).values_list("pk", flat=True))
        row = type(run).objects.filter(pk=run.pk)
        error = _try_delivery(run)
        if isinstance(error, StillMergingError):
            row.update(delivery_tries=0, delivery_retry_at=timezone.now() + _FIRST_WAIT)
            return False
        if error and _may_pass(error):
            wait = min(_FIRST_WAIT * 2 ** (run.delivery_tries - 1), _LONGEST_WAIT)
            row.update(delivery_retry_at=timezone.now() + wait)
            return False
        has_ended_before = isinstance(error, DeliveryEndedError)
        if error and not has_ended_before:
            _announce_failure(run)
        TaskCard.objects.filter(pk__in=mends).update(awaits_push=False)
        row.update(delivered=commit, delivery_tries=0, delivery_retry_at=None)
        return not has_ended_before


def _try_delivery(run: Run) -> PawlError | None:
    """Returns what went wrong, which is also on the run's row, and so on its page."""
    if run.delivery_tries > TRIES:
        words = f"Pawl gave up after {TRIES} tries. {run.delivery or 'Each was cut short.'}"
        state = DeliveryState.PUSHED if run.delivery_state == DeliveryState.PUSHED else DeliveryState.FAILED
        return PawlError(pull_requests.record(run, state, words))
    try:
        pull_requests.deliver_claimed(run, PushLeave.NONE)
    except PawlError as error:
        return error
    return None


def _may_pass(error: PawlError) -> bool:
    cause = error.__cause__
    if isinstance(cause, DeclinedPushError | ForgeUnusableError):
        return False
    return isinstance(cause, RemoteError | ForgeError) or (isinstance(cause, OSError) and is_disk_full(cause))


def _announce_failure(run: Run) -> None:
    key = f"delivery:{run.get_absolute_url()}:{run.revision}"
    what = "can't update its pull request" if run.pull_request else "has no pull request"
    announce(key, Notice.Kind.NEEDS_YOU, f"{run} {what}", run.delivery, run.get_absolute_url())


def _due_missions() -> QuerySet[Mission]:
    has_ended_well = Q(status=MissionStatus.COMPLETED, wants_pull_request=True) & ~Q(delivered=F("tip"))
    merging = TaskCard.objects.filter(mission=OuterRef("pk")).exclude(merges="").exclude(state__in=SETTLED)
    wanted = Mission.objects.filter(has_ended_well | _IS_UNFINISHED | _has_a_mend("mission"), borrowed_branch="")
    return _ready(wanted.exclude(Q(delivery_state=DeliveryState.WAITING) & Exists(merging)))


def _due_experiments() -> QuerySet[Experiment]:
    has_improved = Q(status=Status.FINISHED, wants_pull_request=True, best_iter__gt=0) & ~Q(delivered=F("best_commit"))
    return _ready(Experiment.objects.filter(has_improved | _IS_UNFINISHED | _has_a_mend("mission__mends")))


def _has_a_mend(run: str) -> Exists:
    """`run` leads from a card to the run whose pull request it mends."""
    landed = TaskCard.objects.filter(awaits_push=True, state=CardState.DONE).exclude(commit="")
    return Exists(landed.filter(**{run: OuterRef("pk")}))


def _ready(runs: QuerySet[Any]) -> QuerySet[Any]:
    return unclaimed(runs.exclude(delivery_retry_at__gt=timezone.now()))
