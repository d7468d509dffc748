import json

import pytest

from runs.agents.programs import PROGRAMS
from runs.inquiry.following import GrowingAnswer
from runs.process.secrets import Secrets
from tests.support.lab import RECORDINGS

SECRETS = Secrets({"API_KEY": "sk-0123456789"})


def piece(text):
    event = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}
    return json.dumps({"type": "stream_event", "event": event}, separators=(",", ":")).encode() + b"\n"


@pytest.mark.parametrize("recording", ["claude/success_partial", "codex/success", "gemini/success", "opencode/success"])
def test_an_answer_only_grows_and_ends_on_the_last_message_once(recording):
    reader = PROGRAMS[recording.partition("/")[0]].reader({})
    answer = GrowingAnswer(reader, SECRETS)
    output = (RECORDINGS / f"{recording}.jsonl").read_bytes()

    shown = []
    for start in range(0, len(output), 50):
        answer.hear(output[start : start + 50])
        shown.append(answer.so_far().answer)
    answer.hear(b"")

    assert answer.whole().endswith(reader.last_message)
    assert answer.whole().count(reader.last_message) == 1
    assert [each for each in shown if not answer.whole().startswith(each)] == []


def test_a_secret_that_comes_in_pieces_is_never_shown():
    answer = GrowingAnswer(PROGRAMS["claude"].reader({}), SECRETS)

    shown = []
    for text in ("It is sk-01", "2345", "6789, I think."):
        answer.hear(piece(text))
        shown.append(answer.so_far().answer)

    assert shown == ["It is", "It is", "It is [redacted], I think."]


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([b"One.\r\n\r\n", b"{Two}"], "One.\n\n{Two}"),
        ([b"caf\xc3", b"\xa9"], "café"),
        ([b"\x1b[31mred\x1b[0m\x00"], "red\ufffd"),
        ([b"x" * 300_000] * 3, "x" * 100_000 + "…"),
    ],
    ids=["paragraphs", "a split letter", "control codes", "endless"],
)
def test_a_plain_commands_whole_output_is_its_answer(chunks, expected):
    answer = GrowingAnswer(None, SECRETS)
    for chunk in (*chunks, b""):
        answer.hear(chunk)
    assert answer.whole() == expected
