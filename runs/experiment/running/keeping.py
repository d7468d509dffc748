"""Moving the branch to a winner, whether that is one change or a combination."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from runs.errors import PawlError
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records import markers
from runs.experiment.records.state import Outcome, Record
from runs.experiment.records.stops import Reason, Stop
from runs.experiment.results.commit_message import kept_message
from runs.experiment.settings.preflight import RunContext
from runs.git.candidate import Candidate
from runs.git.commits import make_commit
from runs.process.secrets import Secrets


def commit_of(context: RunContext, change: Candidate, own: Record, proof: Record, warn: Callable[[str], None]) -> str:
    """The commit that puts the change of the attempt `own` on the branch. `proof` has its evidence."""
    message = kept_message(context.folder, own, proof, change.paths)
    message = Secrets(context.config.agent.environment()).redact(message)
    return make_commit(context.repository, context.config.commits, change.tree, [change.parent], message, warn)


def landing_of(verdict: Verdict, commits: Sequence[str]) -> markers.LandingFile:
    assert verdict.score is not None
    return markers.LandingFile(
        commits=list(commits), score=verdict.score, samples=verdict.samples, evidence=verdict.evidence
    )


def keep(
    context: RunContext, judge: Judge, verdict: Verdict, logs: Path, *, judged: str, tip: str, commits: Sequence[str]
) -> Verdict:
    """Move the branch from `tip` to the last of `commits`, which has the files of the commit that was `judged`."""
    is_combination = markers.find(logs, markers.CombinationFile) is not None
    markers.leave(logs, landing_of(verdict, commits), durable=is_combination)  # one change has its trailers too
    try:
        context.repository.move(context.folder.branch, commits[-1], expected=tip)
    except PawlError as error:
        verdict = replace(verdict, awaits_landing=True)
        if context.repository.tip(context.folder.branch) not in (None, tip):
            notes = f"{verdict.notes}, but someone has moved the branch, so it is measured again on top of that"
            return replace(verdict, outcome=Outcome.KILLED if is_combination else Outcome.DISCARDED, notes=notes)
        notes = f"{verdict.notes}, but couldn't land: {error} The change is in {logs / 'changes.diff'}."
        return replace(verdict, outcome=Outcome.KILLED, notes=notes, stop=Stop(Reason.ERROR, notes))
    judge.remember(commits[-1], verdict.noise)
    judge.samplers.landed(judged, commits[-1])
    return replace(verdict, commit=commits[-1], commits=list(commits))
