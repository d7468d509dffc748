"""Running a commit's new and changed tests without the rest of its change."""

from runs.attempt.evaluator import Evaluator, RejectedError
from runs.attempt.which_tests import tests_among
from runs.card.records.evidence import EvidenceOfTests, TrialFinding
from runs.card.running.earlier_tests import try_earlier_tests
from runs.card.running.session import AttemptSession
from runs.card.running.trial_gate import FILES_NAMED, gate_failure
from runs.files.text import join_truncated, printable
from runs.git.candidate import Candidate
from runs.git.merge import between, without


def try_tests(session: AttemptSession, evaluator: Evaluator, commit: str) -> EvidenceOfTests:
    """What the tests of a commit that has passed the gate do without the rest of it, and what it does to others."""
    change = between(session.git, session.footing(commit).commit, commit)
    evidence = _try_its_own_tests(session, evaluator, change)
    evidence.altered = try_earlier_tests(session, evaluator, change)
    return evidence


def _try_its_own_tests(session: AttemptSession, evaluator: Evaluator, change: Candidate) -> EvidenceOfTests:
    tests = tests_among(change.paths, session.packet.checks.checkout.test_paths)
    deleted = _deleted(session, change) if tests else set()
    written = [path for path in tests if path not in deleted]
    if not written:
        return EvidenceOfTests(finding=TrialFinding.NO_TESTS)
    files = join_truncated(written, FILES_NAMED)
    if len(tests) == len(change.paths):
        return EvidenceOfTests(finding=TrialFinding.ONLY_TESTS, files=files)
    session.note("The gate runs again, on the change's tests without the rest of it.")
    finding, output = _trial(session, evaluator, change, set(tests), deleted)
    return EvidenceOfTests(finding=finding, files=files, output=session.secrets.redact(printable(output)))


def _trial(
    session: AttemptSession, evaluator: Evaluator, change: Candidate, tests: set[str], deleted: set[str]
) -> tuple[TrialFinding, str]:
    """A red gate is put down to the tests only if it is steadily green both with the change and without them."""
    failure = _gate_part(session, evaluator, change, tests, "gate-tests")
    if failure is None:
        return TrialFinding.PASS, ""
    if failure.by == "setup":
        return TrialFinding.SETUP_FAILED, failure.reason
    # The deletions stay, since a gate may be red just for missing a file.
    if other := _gate_part(session, evaluator, change, tests & deleted, "gate-base"):
        return TrialFinding.SETUP_FAILED if other.by == "setup" else TrialFinding.BASE_RED, other.reason
    return TrialFinding.FLAKY if evaluator.flaky else TrialFinding.FAIL, failure.reason


def _gate_part(
    session: AttemptSession, evaluator: Evaluator, change: Candidate, paths: set[str], log: str
) -> RejectedError | None:
    """Run the gate on the base with only these paths of the change. Returns its failure, if it fails."""
    commit = change.parent
    if paths:
        part = without(session.git, change, [path for path in change.paths if path not in paths])
        commit = session.commit(part.tree, change.parent)
    return gate_failure(session, evaluator, commit, log)


def _deleted(session: AttemptSession, change: Candidate) -> set[str]:
    options = ("-r", "-z", "--no-renames", "--name-only", "--diff-filter=D")
    return set(session.git.entries("diff-tree", *options, change.parent, change.tree))
