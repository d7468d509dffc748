"""What a commit's new and changed tests do without the rest of its change, and what it does to the earlier ones."""

from enum import StrEnum

from runs.files.documents import Document
from runs.files.text import fenced


class TrialFinding(StrEnum):
    FAIL = "fail"
    PASS = "pass"
    ONLY_TESTS = "only_tests"
    NO_TESTS = "no_tests"
    BASE_RED = "base_red"
    FLAKY = "flaky"
    SETUP_FAILED = "setup_failed"


_UNKNOWN = "Whether the tests fail without the change is not known"
_SENTENCES = {
    TrialFinding.FAIL: "The tests fail without the change, and pass with it.",
    TrialFinding.PASS: "The tests also pass without the change, so they don't show that it works.",
    TrialFinding.ONLY_TESTS: "The change is only tests, and they pass on the code as it was.",
    TrialFinding.NO_TESTS: "The change has no new or changed test.",
    TrialFinding.BASE_RED: f"{_UNKNOWN}: the gate is red without them too.",
    TrialFinding.FLAKY: f"{_UNKNOWN}: the gate is flaky.",
    TrialFinding.SETUP_FAILED: f"{_UNKNOWN}: setup fails without it.",
}
_REMEDIES = {
    TrialFinding.PASS: "Write a test that the gate runs, and that fails on the code as it was.",
    TrialFinding.ONLY_TESTS: (
        "Make the change that the card asks for, with a test that fails without it. "
        "If the card is only for tests, a person can set its tests_first to false."
    ),
    TrialFinding.NO_TESTS: "Add a test that the gate runs, and that fails on the code as it was.",
}


class AlteredTests(Document):
    """A change's edits to the tests that were there before it. They may be just what the card asks for."""

    files: str  # as a list that fits in a sentence
    failure: str = ""  # of the gate, on the change's code with those tests as they were

    @property
    def sentence(self) -> str:
        if self.failure:
            return "The change alters existing tests, and the gate fails with the tests as they were."
        return "The change rewrites or removes parts of existing tests."

    @property
    def warning(self) -> str:
        return f"{self.sentence} ({self.files})"


class EvidenceOfTests(Document):
    """The outcome of running the gate on the base plus only a commit's test files."""

    finding: TrialFinding
    files: str = ""  # the new and changed tests, as a list that fits in a sentence
    output: str = ""  # the end of the failure that the finding rests on
    altered: AlteredTests | None = None

    @property
    def fail_without_change(self) -> bool | None:
        """None if there is no test, or if a failure would prove nothing."""
        if self.finding in (TrialFinding.PASS, TrialFinding.ONLY_TESTS):
            return False
        return True if self.finding is TrialFinding.FAIL else None

    @property
    def sentence(self) -> str:
        return _SENTENCES[self.finding]

    @property
    def refusal(self) -> str:
        """What `tests_first` tells the worker. Empty if it lets the work go on."""
        if self.finding not in _REMEDIES:
            return ""
        lines = (f"tests_first refuses it. {self.sentence}", self._listed, _REMEDIES[self.finding])
        return "\n".join(filter(None, lines))

    @property
    def for_a_prompt(self) -> str:
        paragraphs = [self.sentence, self._listed, self.output and fenced(self.output)]
        if self.altered:
            paragraphs.append(f"{self.altered.warning} Accept that only if the card calls for it.")
            paragraphs.append(self.altered.failure and fenced(self.altered.failure))
        return "\n\n".join(filter(None, paragraphs))

    @property
    def _listed(self) -> str:
        return f"The test files: {self.files}" if self.files else ""
