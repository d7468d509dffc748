"""The words that each role answers with, and the other words that mean the same."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


def plain(word: object) -> str:
    """A key or a word without its case, emphasis or punctuation: "**Not done.**" is `not_done`."""
    return "_".join(re.findall(r"[^\W_]+|\?", str(word).lower()))


@dataclass(frozen=True)
class Vocabulary:
    """How one role answers."""

    key: str  # the one that the prompt asks for
    success: str
    meanings: Mapping[str, Mapping[str, str]]  # by key, and then by word
    text_keys: tuple[str, ...]  # the one that explains the answer, and then its synonyms
    other_fields: frozenset[str] = field(default_factory=frozenset)

    @property
    def words(self) -> list[str]:
        """Those that the prompt offers."""
        return list(dict.fromkeys(self.meanings[self.key].values()))

    def meaning(self, key: str, word: object) -> str | None:
        return self.meanings[key].get(plain(word))

    def is_its_own(self, word: object) -> bool:
        """Whether the prompt offers the word, and a test run or a server would hardly print it."""
        return plain(word) in map(plain, self.words) and plain(word) not in ("done", "success", "failed")


def _table(**synonyms: str) -> dict[str, str]:
    return {word: meaning for meaning, words in synonyms.items() for word in (meaning.lower(), *words.split())}


_FINISHED = "done complete completed finished success successful succeeded ok okay all_done all_good all_green"
_PASSED = "pass passed passes"
_APPROVED = "approve approved accept accepted lgtm looks_good"
_FAILED = "failed fail fails failure error unsuccessful"
_UNFINISHED = "not_done not_complete not_completed not_finished incomplete unfinished"
_PARTLY = (
    "partial partial_success in_progress wip half_done partly_done partially_done partially_complete "
    "partially_completed mostly_done mostly_complete"
)
_SENT_BACK = (
    "retry rework redo revise reject rejected not_approved needs_work needs_changes needs_rework needs_revision "
    "changes_requested request_changes changes_needed changes_required try_again"
)
_WAITING = (
    "blocked stuck waiting needs_input need_input needs_help need_help needs_human needs_clarification needs_info "
    "question cannot_proceed impossible"
)
_LOOSE_KEYS = ("status", "outcome", "state")
_TEXT_KEYS = ("reason", "message", "details", "explanation", "notes", "report", "question", "comments", "issues")

_OF_A_WORKER = _table(
    phase_complete=f"{_FINISHED} {_PASSED} phase_completed implemented fixed ready green tests_pass",
    subphase_complete=f"{_PARTLY} subphase_completed",
    failed=f"{_FAILED} {_UNFINISHED} gave_up aborted",
    blocked=_WAITING,
    nothing_to_do="nothing no_change no_changes no_change_needed no_changes_needed noop no_op already_done skipped",
)
WORKER = Vocabulary(
    key="result",
    success="phase_complete",
    meanings=dict.fromkeys(("result", *_LOOSE_KEYS, "verdict"), _OF_A_WORKER),
    text_keys=("summary", *_TEXT_KEYS),
    other_fields=frozenset(("context", "follow_ups", "open_questions")),
)

_REJECTIONS = {"RETRY": f"{_SENT_BACK} {_FAILED} {_PARTLY} incomplete unfinished", "IMPOSSIBLE": "infeasible blocked"}
_VERDICTS = _table(DONE=f"{_FINISHED} {_PASSED} {_APPROVED}", **_REJECTIONS)
# "Status: done" may only say that the audit is over, and "Result: PASS" may be a test run's.
_VERDICTS_BY_ANOTHER_NAME = _table(**_REJECTIONS) | dict.fromkeys(_APPROVED.split(), "DONE")
AUDITOR = Vocabulary(
    key="verdict",
    success="DONE",
    meanings={
        **dict.fromkeys(("verdict", "decision"), _VERDICTS),
        **dict.fromkeys(("result", *_LOOSE_KEYS), _VERDICTS_BY_ANOTHER_NAME),
    },
    text_keys=("feedback", *_TEXT_KEYS, "summary"),
    other_fields=frozenset(("winner",)),
)

_FINDINGS = _table(success=f"{_FINISHED} whole", partial=f"{_PARTLY} {_UNFINISHED}", failed=_FAILED)
RECOVERY_READER = Vocabulary(
    key="result",
    success="success",
    meanings={
        **dict.fromkeys(("result", *_LOOSE_KEYS), _FINDINGS),
        # An auditor's verdict doesn't say whether the work is whole, so a worker is to go over it.
        "verdict": _FINDINGS | dict.fromkeys(f"done {_PASSED} {_APPROVED} {_SENT_BACK}".split(), "partial"),
    },
    text_keys=("summary", "feedback", *_TEXT_KEYS),
)
