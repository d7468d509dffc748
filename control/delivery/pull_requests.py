"""Pushing a branch and opening its pull request. Pawl does this, never an agent, and never by force."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.db.models import F, QuerySet
from django.utils import timezone

from control.delivery.claims import claiming, unclaimed
from control.installation import CALLER_ENVIRONMENT
from control.models import Experiment, Mission, Notice
from control.models.cards import CardState
from control.models.deliverable import DeliveryState
from control.models.missions import MissionStatus
from control.notifications.outbox import announce
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.results.credit import find_credit
from runs.experiment.results.measurement import require_state
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import as_text, title
from runs.experiment.results.status import Status
from runs.experiment.settings.config import load_config
from runs.files.text import fenced, printable
from runs.git import remote
from runs.git.command import DeclinedPushError, RemoteError
from runs.git.repository import Repository
from runs.home import pawl_home
from runs.outages import is_disk_full
from runs.process import descendants
from runs.process.secrets import Secrets

_BODY_CHARS = 60_000
_GH_TIMEOUT = 120
_TRIES = 8
_FIRST_WAIT = timedelta(seconds=5)  # it doubles
_DELIVERS = "PAWL_DELIVERS"  # in the environment of `gh`


@dataclass(frozen=True)
class _PullRequest:
    title: str
    body: str
    base: str = ""


def due() -> list[Experiment | Mission]:
    """The runs that asked for a pull request, and whose result is to be tried now."""
    missions = _due_missions().select_related("project").defer("source")
    return [*missions, *_due_experiments().select_related("project")]


def deliver_automatically(target: Experiment | Mission) -> None:
    """Claim the run's result and deliver it. After a crash, or with the remote away, it is due again a few times."""
    runs = _due_missions() if isinstance(target, Mission) else _due_experiments()
    with claiming(runs, target.pk, delivery_tries=F("delivery_tries") + 1) as is_claimed:
        if not is_claimed:
            return
        target.refresh_from_db()
        row = type(target).objects.filter(pk=target.pk)
        if _try_delivery(target):
            commit = target.tip if isinstance(target, Mission) else target.best_commit
            row.update(delivered=commit, delivery_tries=0, delivery_retry_at=None)
        else:
            row.update(delivery_retry_at=timezone.now() + _FIRST_WAIT * 2 ** (target.delivery_tries - 1))


def push_and_open(target: Experiment | Mission) -> None:
    """Push the branch, and open or update its pull request. How far that got is recorded, even if it raises."""
    with claiming(type(target).objects.all(), target.pk) as is_claimed:
        if not is_claimed:
            raise ConflictError(f"{target.branch} is being delivered already. Try again in a moment.")
        target.refresh_from_db(fields=["pull_request", "delivery_state"])
        _push_and_open(target)


def _try_delivery(target: Experiment | Mission) -> bool:
    """Returns whether that was the last try. What went wrong is on the run's row, and so on its page."""
    if target.delivery_tries > _TRIES:
        words = f"Pawl gave up after {_TRIES} tries. {target.delivery or 'Each was cut short.'}"
        words = _record(target, DeliveryState.FAILED, words)
        key = f"delivery:{target.get_absolute_url()}:{target.revision}"
        announce(key, Notice.Kind.NEEDS_YOU, f"{target} has no pull request", words, target.get_absolute_url())
        return True
    try:
        _push_and_open(target)
    except PawlError as error:
        cause = error.__cause__
        is_away = isinstance(cause, RemoteError) and not isinstance(cause, DeclinedPushError)
        return not (is_away or (isinstance(cause, OSError) and is_disk_full(cause)))
    return True


def _push_and_open(target: Experiment | Mission) -> None:
    descendants.end(lambda: descendants.tagged(_DELIVERS, _tag(target)))  # left by a server that died
    repository = Repository(Path(target.project.path))
    try:
        _require_deliverable(repository, target)
        is_out_of_date = _is_out_of_date(repository, target)
        pushed = _push(repository, target)
    except (PawlError, OSError) as error:
        words = _record(target, DeliveryState.FAILED, explain(error))
        raise (ConflictError if isinstance(error, ConflictError) else PawlError)(words) from error
    try:
        if is_out_of_date:
            _update_pull_request(repository, target)
        url = target.pull_request or _open_pull_request(repository, target)
    except (PawlError, OSError) as error:
        raise PawlError(_record(target, DeliveryState.PUSHED, f"{pushed}, but {explain(error)}")) from None
    _record(target, DeliveryState.COMPLETE, f"{pushed}.", pull_request=url)


def _due_missions() -> QuerySet[Mission]:
    completed = Mission.objects.filter(status=MissionStatus.COMPLETED, wants_pull_request=True)
    return unclaimed(completed.exclude(delivered=F("tip")).exclude(delivery_retry_at__gt=timezone.now()))


def _due_experiments() -> QuerySet[Experiment]:
    improved = Experiment.objects.filter(status=Status.FINISHED, wants_pull_request=True, best_iter__gt=0)
    return unclaimed(improved.exclude(delivered=F("best_commit")).exclude(delivery_retry_at__gt=timezone.now()))


def _tag(target: Experiment | Mission) -> str:
    return f"{pawl_home()}:{target.get_absolute_url()}"


def _record(target: Experiment | Mission, state: DeliveryState, words: str, **columns: str) -> str:
    """Save how the delivery went. Returns the words as they may be shown."""
    words = printable(Secrets().redact(words))
    row = type(target).objects.filter(pk=target.pk)
    row.update(delivery_state=state, delivery=words, revision=F("revision") + 1, **columns)
    return words


def _require_deliverable(repository: Repository, target: Experiment | Mission) -> None:
    name = target.project.remote
    if repository.tip(target.branch) in (None, target.base_commit):
        raise ConflictError(f"{target.branch} has no change to deliver yet.")
    if isinstance(target, Experiment):
        _require_pawls_change(repository, target)
    if not remote.url_of(repository, name):
        raise PawlError(f"{repository.root}: it has no remote {name!r}. Add one with `git remote add`.")


def _push(repository: Repository, target: Experiment | Mission) -> str:
    """Returns what was done, in words."""
    name = target.project.remote
    tip = repository.tip(target.branch)
    if tip is None:
        raise ConflictError(f"{target.branch} has just been deleted, so there is nothing to deliver.")
    remote.push(repository, name, tip, f"refs/heads/{target.branch}")
    return f"{target.branch} is pushed to {name if '@' not in name else 'the remote'}"


def _is_out_of_date(repository: Repository, target: Experiment | Mission) -> bool:
    """Whether an experiment's pull request may describe another commit than the one that is about to be pushed."""
    if not (isinstance(target, Experiment) and target.pull_request):
        return False
    pushed = repository.git("ls-remote", "--", target.project.remote, f"refs/heads/{target.branch}").partition("\t")[0]
    return target.delivery_state != DeliveryState.COMPLETE or pushed != repository.tip(target.branch)


def _require_pawls_change(repository: Repository, experiment: Experiment) -> None:
    """Refuse a branch that has only the work of others, unless a pull request still claims a gain for it."""
    folder = experiment.folder
    credit = find_credit(folder, require_state(folder), repository)
    if not experiment.pull_request and all(change.fate.is_gone for change in credit.changes):
        raise ConflictError(f"{experiment.branch} has no change of Pawl's to deliver.")


def _update_pull_request(repository: Repository, target: Experiment | Mission) -> None:
    done = _gh(repository, ["edit", target.pull_request], target)
    if done.returncode:
        raise PawlError(
            f"`gh` didn't update the pull request: {done.stderr.strip()[-1000:]}\nCorrect that, then try again."
        )


def _describe(repository: Repository, target: Experiment | Mission) -> _PullRequest:
    return _of_mission(target, repository) if isinstance(target, Mission) else _of_experiment(target, repository)


def _gh(repository: Repository, arguments: list[str], target: Experiment | Mission) -> subprocess.CompletedProcess[str]:
    """Run `gh pr` with the run's title and body."""
    request = _describe(repository, target)
    is_new = arguments[0] == "create"
    gh = shutil.which("gh", path=CALLER_ENVIRONMENT.get("PATH"))
    if not gh:
        done_to_it, remedy = ("opened", "open one yourself") if is_new else ("updated", "edit it yourself")
        raise PawlError(
            f"no pull request is {done_to_it}, since `gh` is not installed. Install it and try again, or {remedy}."
        )
    flags = [f"--title={request.title}"]
    if request.base and is_new:
        flags.append(f"--base={request.base}")
    try:
        return subprocess.run(
            [gh, "pr", *arguments, *flags, "--body-file", "-"],
            cwd=repository.root,
            env={**CALLER_ENVIRONMENT, "GH_PROMPT_DISABLED": "1", _DELIVERS: _tag(target)},
            input=Secrets().redact(request.body)[:_BODY_CHARS],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_GH_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise PawlError("`gh` didn't answer. Check the network, then try again.") from None


def _open_pull_request(repository: Repository, target: Experiment | Mission) -> str:
    done = _gh(repository, ["create", f"--head={target.branch}"], target)
    said = done.stdout
    if "already exists" in done.stderr:  # `gh` has no exit code for this. It fails, and gives that one's address
        said += done.stderr
    urls = re.findall(r"https?://\S+", said)
    if not urls:
        raise PawlError(f"`gh` opened no pull request: {done.stderr.strip()[-1000:]}\nCorrect that, then try again.")
    return str(urls[-1])


def _of_mission(mission: Mission, repository: Repository) -> _PullRequest:
    """Describe what has landed. Agents' words are fenced, so that they mention nobody and close no issue."""
    parts = [mission.definition.goal]
    results = []
    for card in mission.cards.filter(state=CardState.DONE).exclude(commit=""):
        result = card.load_progress().result
        results.append(result)
        said = "\n\n".join(filter(None, (card.title, result.body or result.summary if result else "")))
        parts.append(f"### `{card.key}` ({card.commit[:10]})\n\n{fenced(said)}")
    if mission.warnings:
        parts.append("### Warnings about the checks\n\n" + fenced("\n".join(mission.warnings)))
    parts.append(f"Spent: {mission.attempts.all().spend().words}.")
    own_title = results[0].title if len(results) == 1 and results[0] else ""
    base = mission.definition.base
    heading = " ".join((own_title or mission.title).split())[:250]
    return _PullRequest(
        heading, "\n\n".join(filter(None, parts)), base if repository.tip(base) else mission.definition.target
    )


def _of_experiment(experiment: Experiment, repository: Repository) -> _PullRequest:
    receipt = make_receipt(experiment.folder, repository)
    target = load_config(experiment.folder).target
    return _PullRequest(title(experiment.name, receipt.headline), fenced(printable(as_text(receipt))), target)
