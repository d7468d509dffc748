"""Following a pull request until it is merged or closed. Each look is safe to repeat, by any server."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from control.delivery import feedback, follow_ups, standing
from control.delivery.pull_request_view import CheckState, OpenedPullRequest, PullRequestView
from control.delivery.standing import Run
from control.models import Experiment, Mission, Notice
from control.models.cards import ABANDONED, CardState
from control.models.deliverable import HAS_OPEN_PULL_REQUEST, PullRequestState
from control.notifications.outbox import announce
from runs.durations import duration_from_environment
from runs.errors import PawlError, explain
from runs.files.text import printable
from runs.process.secrets import Secrets

_MOST_DOUBLINGS = 4  # of the pause, while the forge can't be read
_AT_FULL_PACE = 6  # open pull requests. With more, the pause grows, so that the calls stay within the rate limit
_MOST_CHECKS = 300


def due(now: datetime) -> list[Run]:
    missions = _followed(Mission).exclude(forge_due_at__gt=now).select_related("project").defer("source")
    return [*missions, *_followed(Experiment).exclude(forge_due_at__gt=now).select_related("project")]


def first_look(now: datetime) -> datetime:
    """When to read a pull request that has just been pushed to: soon, to see its checks start."""
    return now + _usual_pause() / 4


def follow_if_due(run: Run) -> None:
    """Do `follow`, unless another server has taken this turn. What goes wrong is on the run's page."""
    now = timezone.now()
    row = _followed(type(run)).filter(pk=run.pk)
    if not row.exclude(forge_due_at__gt=now).update(forge_due_at=now + _pause(0)):
        return
    try:
        follow(run)
    except (PawlError, OSError):
        row.update(forge_due_at=timezone.now() + _pause(run.forge_failures + 1), forge_failures=F("forge_failures") + 1)


def follow(run: Run) -> None:
    """Read the pull request, store its state, and propose a card for each new comment and failed check."""
    pull_request = OpenedPullRequest(Path(run.project.path), run.pull_request)
    try:
        view = pull_request.view()
        note(run, view)
        if view.state == PullRequestState.OPEN:
            _take_in_comments(run, pull_request)
            _take_in_checks(run, pull_request, view)
    except (PawlError, OSError) as error:
        _store(run, forge_problem=printable(Secrets().redact(explain(error))))
        raise
    _store(run, forge_problem="", forge_failures=0)


def note(run: Run, view: PullRequestView) -> None:
    """Store what the forge has said. The end of a pull request withdraws the follow-ups that still wait."""
    checks = [{"name": each.label, "state": each.state.value, "url": each.url} for each in view.checks[:_MOST_CHECKS]]
    columns = {"pull_request_review": view.review.lower()[:32], "pull_request_checks": checks}
    if view.state == PullRequestState.OPEN or view.state == run.pull_request_state:
        _store(run, pull_request_state=view.state, **columns)
        return
    follow_ups.withdraw(follow_ups.cards_of(run), f"The pull request was {view.state}.")
    if view.state == PullRequestState.MERGED:
        columns |= {"merged_commit": view.head, "delivered": ""}  # what was pushed too late for it is due again
    with transaction.atomic():
        _store(run, pull_request_state=view.state, **columns)
        title = f"The pull request of {run} was {view.state}"
        key = f"pull-request:{run.get_absolute_url()}:{view.state}:{view.head}"
        announce(key, Notice.Kind.ENDED, title, run.pull_request, run.get_absolute_url())
    standing.look(run)  # the last time that it is done unasked


def _take_in_comments(run: Run, pull_request: OpenedPullRequest) -> None:
    comments = pull_request.comments()
    known = set(follow_ups.cards_of(run).values_list("source", flat=True))
    new = [each for each in comments if feedback.asks_for_work(each) and feedback.comment_source(each) not in known]
    follow_ups.propose(run, [feedback.from_comment(comment, comments) for comment in new])


def _take_in_checks(run: Run, pull_request: OpenedPullRequest, view: PullRequestView) -> None:
    """A check that fails again on a later commit is proposed again, unless its last card is yet to have its effect."""
    cards = follow_ups.cards_of(run)
    known = set(cards.values_list("source", flat=True))
    in_hand = cards.filter(awaits_push=True).exclude(state__in=ABANDONED).exclude(state=CardState.DONE, commit="")
    being_mended = set(map(feedback.label_in, in_hand.values_list("source", flat=True)))
    new = [
        feedback.from_check(check, view.head, Secrets().redact(pull_request.log_of(check)))
        for check in view.checks
        if check.state is CheckState.FAILED
        and check.label not in being_mended
        and feedback.check_source(check, view.head) not in known
    ]
    follow_ups.propose(run, new)
    passed = {check.label for check in view.checks if check.state is CheckState.PASSED}
    mended = [source for source in known if feedback.label_in(source) in passed]
    follow_ups.withdraw(cards.filter(source__in=mended), "The check has passed since.")


def _store(run: Run, **columns: Any) -> None:
    """Save what is news, unless the run has got another pull request meanwhile."""
    news = {name: value for name, value in columns.items() if getattr(run, name) != value}
    for name, value in news.items():
        setattr(run, name, value)
    if news:
        type(run).objects.filter(pk=run.pk, pull_request=run.pull_request).update(revision=F("revision") + 1, **news)


def _followed(model: type[Run]) -> QuerySet[Any]:
    return model.objects.filter(HAS_OPEN_PULL_REQUEST)


def _pause(failures: int) -> timedelta:
    crowding = max((_followed(Mission).count() + _followed(Experiment).count()) / _AT_FULL_PACE, 1)
    return _usual_pause() * crowding * (1 << min(failures, _MOST_DOUBLINGS))


def _usual_pause() -> timedelta:
    return timedelta(seconds=duration_from_environment("PAWL_FORGE_POLL", "60s"))
