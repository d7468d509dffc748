"""Running a change against the tests as they were before it, so that a weakened test doesn't pass for a green gate."""

from collections import Counter
from dataclasses import replace

from runs.attempt.evaluator import Evaluator
from runs.attempt.protection.parts import OF_TESTS, altered_part, texts
from runs.attempt.which_tests import tests_among
from runs.card.records.evidence import AlteredTests
from runs.card.running.session import AttemptSession
from runs.card.running.trial_gate import FILES_NAMED, gate_failure
from runs.files.text import join_truncated, printable
from runs.git.candidate import Candidate
from runs.git.changes import ABSENT, PathChange, changes_between, tree_with
from runs.git.command import Git


def try_earlier_tests(session: AttemptSession, evaluator: Evaluator, change: Candidate) -> AlteredTests | None:
    """What the change does to the tests that were there. None if it only adds to them, and they still pass."""
    git = session.git
    changes = changes_between(git, change.parent, change.tree)
    tests = set(tests_among(change.paths, session.packet.checks.checkout.test_paths))
    altered = [
        each for each in changes if (each.path in tests and not each.is_new) or altered_part(git, each, OF_TESTS)
    ]
    if not altered:
        return None
    code = [_with_its_earlier_tests(git, each) for each in changes if each.path not in tests]
    if code:
        session.note("The gate runs again, on the change's code with the tests as they were.")
        commit = session.commit(tree_with(git, change.parent, code), change.parent)
        if error := gate_failure(session, evaluator, commit, "gate-earlier-tests"):
            return AlteredTests(files=_named(altered), failure=session.secrets.redact(printable(error.reason)))
    cut = [each for each in altered if _loses_words(git, each, is_all_tests=each.path in tests)]
    return AlteredTests(files=_named(cut)) if cut else None


def _with_its_earlier_tests(git: Git, change: PathChange) -> PathChange:
    part = altered_part(git, change, OF_TESTS)
    if not part:
        return change
    text = part.put_back(*texts(git, change))
    if not text.strip() or (change.mode == ABSENT and not part.is_among_the_code):
        return replace(change, mode=change.old_mode, new=change.old)
    return replace(change, new=git("hash-object", "-w", "--stdin", stdin=text))


def _loses_words(git: Git, change: PathChange, *, is_all_tests: bool) -> bool:
    before, after = texts(git, change)
    if not is_all_tests and (part := altered_part(git, change, OF_TESTS)):
        before = "\n".join(part.stretches(before))
    return bool(Counter(before.split()) - Counter(after.split()))


def _named(changes: list[PathChange]) -> str:
    return join_truncated([change.path for change in changes], FILES_NAMED)
