"""Noticing that an experiment has ended, from its rows, whoever ran it."""

from datetime import datetime, timedelta

from control.models import Experiment, Notice
from control.notifications.outbox import announce
from runs.experiment.records.formatting import gain_words
from runs.experiment.records.stops import Reason
from runs.experiment.results.status import Status

_STALE = timedelta(days=1)
_ENDS = {
    Status.FINISHED: (Notice.Kind.ENDED, "has finished"),
    Status.STOPPED: (Notice.Kind.ENDED, "has stopped"),
    Status.FAILED: (Notice.Kind.FAILED, "has failed"),
    Status.CRASHED: (Notice.Kind.FAILED, "has crashed"),
}
_OVER_BUDGET = (Reason.BUDGET, Reason.ATTEMPT_BUDGET)


class Endings:
    """An end is news if this process saw the run before it, or if it is recent and came after the repository did."""

    def __init__(self) -> None:
        self._revisions: dict[int, int] = {}
        self._seen_unended: set[int] = set()

    def tick(self, now: datetime) -> None:
        revisions = dict(Experiment.objects.values_list("pk", "revision"))
        changed = [pk for pk, revision in revisions.items() if self._revisions.get(pk) != revision]
        for experiment in Experiment.objects.select_related("project").in_bulk(changed).values():
            if experiment.status in _ENDS:
                self._consider(experiment, now)
            # `pawl clean` holds an old run's lock too, but opens no attempt.
            elif experiment.status == Status.NEW or experiment.iter_in_progress or not experiment.started_at:
                self._seen_unended.add(experiment.pk)
        self._revisions = revisions

    def _consider(self, experiment: Experiment, now: datetime) -> None:
        event = experiment.events.filter(kind__in=["step", "stop"]).last()
        attempt = None if event else experiment.attempts.last()  # autorize writes no events
        at = event.ts if event else attempt and (attempt.ended_at or attempt.started_at)
        if experiment.pk in self._seen_unended or (at and at > max(experiment.project.created_at, now - _STALE)):
            kind, what = _ENDS[Status(experiment.status)]
            if kind == Notice.Kind.ENDED and experiment.stop_reason in _OVER_BUDGET:
                kind, what = Notice.Kind.BUDGET, "has run out of budget"
            key = f"experiment:{experiment.pk}:{experiment.status}:{at.timestamp() if at else experiment.revision}"
            announce(key, kind, f"{experiment} {what}", _body(experiment), experiment.get_absolute_url())
        self._seen_unended.discard(experiment.pk)


def _body(experiment: Experiment) -> str:
    count = experiment.iterations_completed
    facts = [f"{count} attempt{'s' * (count != 1)}"]
    if experiment.best_score is not None:
        facts.append(f"best score {experiment.best_score:.7g}")
    if experiment.gain:
        facts.append(f"{gain_words(experiment.gain)} than the baseline")
    if experiment.usd is not None:
        facts.append(experiment.spend.cost_words)
    why = experiment.status_message
    return f"{', '.join(facts)}.\n{why[:1].upper()}{why[1:]}"
