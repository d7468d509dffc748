"""What the two trials of a card's tests share: gating a part of its change, and naming the files."""

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError
from runs.card.running.session import AttemptSession

FILES_NAMED = 20


def gate_failure(session: AttemptSession, evaluator: Evaluator, commit: str, log: str) -> RejectedError | None:
    """Run the gate on a commit that is made only to be tried. Returns its failure, if it fails."""
    try:
        with evaluator.batch():
            evaluator.gate(CommitToCheck(commit, session.folder.path, gate_log=log))
    except RejectedError as error:
        return error
    return None
