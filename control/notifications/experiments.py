"""Telling the team that an experiment has ended, whoever ran it."""

from datetime import datetime, timedelta

from django.template.defaultfilters import pluralize

from control.models import Experiment, Notice
from control.notifications.outbox import announce
from runs.experiment.records.stops import Reason
from runs.experiment.records.writer import RETESTED_EVENT
from runs.experiment.results.status import Status
from runs.scoring.scores import with_unit

_STALE = timedelta(days=1)
_ENDS = {
    Status.FINISHED: (Notice.Kind.ENDED, "has finished"),
    Status.STOPPED: (Notice.Kind.ENDED, "has stopped"),
    Status.FAILED: (Notice.Kind.FAILED, "has failed"),
    Status.CRASHED: (Notice.Kind.FAILED, "has crashed"),
}
_OVER_BUDGET = (Reason.BUDGET, Reason.ATTEMPT_BUDGET)


def is_under_way(experiment: Experiment) -> bool:
    """Whether the row shows a run whose end is still to come."""
    if experiment.status in _ENDS:
        return False
    if experiment.status == Status.NEW:
        return bool(experiment.cursors)  # without them it is a row whose files are yet to be read
    # `pawl clean` holds an old run's lock too, but opens no attempt.
    return bool(experiment.status == Status.PAUSED or experiment.iter_in_progress or not experiment.started_at)


def announce_ending(experiment: Experiment, now: datetime, *, was_under_way: bool) -> None:
    """Write the notice of the experiment's end, if it has ended and that is news. Safe to repeat.

    An end is news if it is recent and came after the repository was added. So is that of a run which was under way
    before this change to its row, unless the runner itself wrote down that it stopped long ago.
    """
    if experiment.status not in _ENDS:
        return
    event = experiment.events.filter(kind__in=["step", "stop", RETESTED_EVENT]).last()
    if event and event.kind == RETESTED_EVENT:  # the end is still the one before that
        event = experiment.events.filter(kind="stop").last()
        was_under_way = False
    at = event.ts if event else _last_attempt_time(experiment)
    is_recent = at is not None and at > max(experiment.project.created_at, now - _STALE)
    stopped_long_ago = event is not None and event.kind == "stop" and event.ts < now - _STALE
    if not (is_recent or (was_under_way and not stopped_long_ago)):
        return
    kind, what = _ENDS[Status(experiment.status)]
    if kind == Notice.Kind.ENDED and experiment.stop_reason in _OVER_BUDGET:
        kind = Notice.Kind.BUDGET
        what = "has run out of budget"
    key = f"experiment:{experiment.pk}:{experiment.status}:{at.timestamp() if at else experiment.revision}"
    announce(key, kind, f"{experiment} {what}", _body(experiment), experiment.get_absolute_url())


def _last_attempt_time(experiment: Experiment) -> datetime | None:
    """The latest time that is known of a run by autorize, which writes no events."""
    attempt = experiment.attempts.last()
    return (attempt.ended_at or attempt.started_at) if attempt else None


def _body(experiment: Experiment) -> str:
    count = experiment.attempt_count
    facts = [f"{count} attempt{pluralize(count)}"]
    headline = experiment.headline
    if headline.best_score is not None:
        facts.append(with_unit(f"best score {headline.best_score:.7g}", headline.unit))
    if headline.words:
        facts.append(headline.comparison_words)
    if experiment.usd is not None:
        facts.append(experiment.spend.cost_words)
    why = experiment.status_message
    lines = [f"{', '.join(facts)}.", headline.warning, *headline.notes, f"{why[:1].upper()}{why[1:]}"]
    return "\n".join(filter(None, lines))
