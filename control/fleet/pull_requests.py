"""Pushing a branch and opening its pull request. Pawl does this, never an agent, and never by force."""

import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.db.models import F, QuerySet

from control.installation import CALLER_ENVIRONMENT
from control.models import Experiment, Mission
from control.models.cards import CardState
from control.models.deliverable import DeliveryState
from control.models.missions import MissionStatus
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.results.credit import find_credit
from runs.experiment.results.measurement import require_state
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import as_text, title
from runs.experiment.results.status import Status
from runs.experiment.settings.config import load_config
from runs.files.text import fenced, printable
from runs.git import remote
from runs.git.repository import Repository
from runs.process.secrets import Secrets

_BODY_CHARS = 60_000
_GH_TIMEOUT = 120


@dataclass(frozen=True)
class _PullRequest:
    title: str
    body: str
    base: str = ""


def due() -> list[Experiment | Mission]:
    """The runs that asked for a pull request, and whose result has not been tried yet."""
    missions = _due_missions().select_related("project").defer("source")
    return [*missions, *_due_experiments().select_related("project")]


def deliver_automatically(target: Experiment | Mission) -> None:
    """Claim the run's result and deliver it, so that each is tried once however many servers there are."""
    if isinstance(target, Mission):
        claimed = _due_missions().filter(pk=target.pk).update(delivered=F("tip"))
    else:
        claimed = _due_experiments().filter(pk=target.pk).update(delivered=F("best_commit"))
    if claimed:
        with suppress(PawlError):  # it is on the run's row, and so on its page
            push_and_open(target)


def push_and_open(target: Experiment | Mission) -> None:
    """Push the branch, and open or update its pull request. How far that got is recorded, even if it raises."""
    repository = Repository(Path(target.project.path))
    try:
        _require_deliverable(repository, target)
        is_out_of_date = _is_out_of_date(repository, target)
        pushed = _push(repository, target)
    except (PawlError, OSError) as error:
        words = _record(target, DeliveryState.FAILED, explain(error))
        raise (ConflictError if isinstance(error, ConflictError) else PawlError)(words) from None
    try:
        if is_out_of_date:
            _update_pull_request(repository, target)
        url = target.pull_request or _open_pull_request(repository, target)
    except (PawlError, OSError) as error:
        raise PawlError(_record(target, DeliveryState.PUSHED, f"{pushed}, but {explain(error)}")) from None
    _record(target, DeliveryState.COMPLETE, f"{pushed}.", pull_request=url)


def _due_missions() -> QuerySet[Mission]:
    return Mission.objects.filter(status=MissionStatus.COMPLETED, wants_pull_request=True).exclude(delivered=F("tip"))


def _due_experiments() -> QuerySet[Experiment]:
    improved = Experiment.objects.filter(status=Status.FINISHED, wants_pull_request=True, best_iter__gt=0)
    return improved.exclude(delivered=F("best_commit"))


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
    done = _gh(repository, ["edit", target.pull_request], _describe(repository, target))
    if done.returncode:
        raise PawlError(
            f"`gh` didn't update the pull request: {done.stderr.strip()[-1000:]}\nCorrect that, then try again."
        )


def _describe(repository: Repository, target: Experiment | Mission) -> _PullRequest:
    return _of_mission(target, repository) if isinstance(target, Mission) else _of_experiment(target, repository)


def _gh(repository: Repository, arguments: list[str], request: _PullRequest) -> subprocess.CompletedProcess[str]:
    """Run `gh pr` with the request's title and body."""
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
            env={**CALLER_ENVIRONMENT, "GH_PROMPT_DISABLED": "1"},
            input=Secrets().redact(request.body)[:_BODY_CHARS],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_GH_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise PawlError("`gh` didn't answer. Check the network, then try again.") from None


def _open_pull_request(repository: Repository, target: Experiment | Mission) -> str:
    done = _gh(repository, ["create", f"--head={target.branch}"], _describe(repository, target))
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
