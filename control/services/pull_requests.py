"""Pushing a branch and opening its pull request. Pawl does this, never an agent, and never by force."""

import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.db.models import F

from control.captain.progress import Progress
from control.installation import CALLER_ENVIRONMENT
from control.models import Experiment, Mission, User
from control.models.cards import CardState
from control.models.missions import MissionStatus
from control.services import audit, permissions
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import as_text
from runs.experiment.results.status import Status
from runs.files.text import fenced, printable
from runs.git import remote
from runs.git.repository import Repository
from runs.process.secrets import Secrets
from runs.scoring.scores import format_score

_BODY_CHARS = 60_000
_GH_TIMEOUT = 120


@dataclass(frozen=True)
class _Request:
    title: str
    body: str
    base: str = ""


def deliver(target: Experiment | Mission, *, by: User) -> None:
    permissions.require_operator(by)
    audit.record(by, f"{type(target).__name__.lower()}.delivered", target)
    _deliver(target)


def deliver_due(now: datetime) -> None:
    """Those that asked for it in their settings, once for each result, however many servers there are."""
    missions = Mission.objects.filter(status=MissionStatus.COMPLETED, settings__contains='"pull_request":true')
    experiments = Experiment.objects.filter(status=Status.FINISHED, settings__pull_request=True, best_iter__gt=0)
    for due, tip in ((missions, "tip"), (experiments, "best_commit")):
        for target in due.exclude(delivered=F(tip)):
            if due.filter(pk=target.pk, delivered=target.delivered).update(delivered=F(tip)):
                with suppress(PawlError, OSError):  # the page shows it
                    _deliver(target)


def _deliver(target: Experiment | Mission) -> None:
    row, repository = type(target).objects.filter(pk=target.pk), Repository(Path(target.project.path))
    name, pushed = target.project.remote, ""
    try:
        tip = repository.tip(target.branch)
        if tip in (None, target.base_commit):
            raise ConflictError(f"{target.branch} has no change to deliver yet.")
        if not remote.url_of(repository, name):
            raise PawlError(f"{repository.root}: it has no remote {name!r}. Add one with `git remote add`.")
        remote.push(repository, name, str(tip), f"refs/heads/{target.branch}")
        pushed = f"{target.branch} is pushed to {name if '@' not in name else 'the remote'}"
        url = target.pull_request or _open(repository, target)
    except (PawlError, OSError) as error:
        words = printable(Secrets().redact(f"{pushed}, but {explain(error)}" if pushed else explain(error)))
        row.update(delivery=words, revision=F("revision") + 1)
        raise (ConflictError if isinstance(error, ConflictError) else PawlError)(words) from None
    row.update(delivery=f"{pushed}.", pull_request=url, revision=F("revision") + 1)


def _open(repository: Repository, target: Experiment | Mission) -> str:
    gh = shutil.which("gh", path=CALLER_ENVIRONMENT.get("PATH"))
    if not gh:
        raise PawlError(
            "no pull request is opened, since `gh` is not installed. Install it and try again, or open one yourself."
        )
    request = _of_mission(target, repository) if isinstance(target, Mission) else _of_experiment(target)
    flags = [f"--head={target.branch}", f"--title={request.title}", *[f"--base={request.base}"] * bool(request.base)]
    try:
        done = subprocess.run(
            [gh, "pr", "create", *flags, "--body-file", "-"],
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
    urls = re.findall(r"https?://\S+", done.stdout + done.stderr * ("already exists" in done.stderr))
    if not urls:
        raise PawlError(f"`gh` opened no pull request: {done.stderr.strip()[-1000:]}\nCorrect that, then try again.")
    return str(urls[-1])


def _of_mission(mission: Mission, repository: Repository) -> _Request:
    """Agents' words are fenced, so that they mention nobody and close no issue."""
    parts, results = [mission.definition.goal], []
    for card in mission.cards.filter(state=CardState.DONE).exclude(commit=""):
        results.append(result := Progress.model_validate_json(card.progress).result)
        said = "\n\n".join(filter(None, (card.title, result.body or result.summary if result else "")))
        parts.append(f"### `{card.key}` ({card.commit[:10]})\n\n{fenced(said)}")
    parts.append(f"Spent: {mission.attempts.all().spend().words}.")
    own_title = results[0].title if len(results) == 1 and results[0] else ""
    base = mission.definition.base
    title = " ".join((own_title or mission.title).split())[:250]
    return _Request(title, "\n\n".join(filter(None, parts)), base if repository.tip(base) else "")


def _of_experiment(experiment: Experiment) -> _Request:
    receipt = make_receipt(experiment.folder)
    change = f"{format_score(receipt.baseline_score)} to {format_score(receipt.best_score)}"
    return _Request(f"{experiment.name}: score from {change}", fenced(printable(as_text(receipt))))
