from types import SimpleNamespace

import pytest

from runs.agents.budget import Caps
from runs.agents.usage import Spend
from runs.attempt.agent import AgentRun
from runs.inquiry.running import outcome_of

ANSWER = "Because it is so."


@pytest.mark.parametrize(
    ("code", "problem", "stderr", "note"),
    [
        (None, "", "", "The agent ended."),
        (1, None, "", "The agent ended."),
        (1, ANSWER, "", "The agent ended."),
        (1, "Too many turns", "", "The agent ended:\nToo many turns"),
        (1, None, "No such file\n", "The agent ended:\nNo such file"),
    ],
)
def test_the_note_of_a_failure_has_its_cause_and_not_the_answer(tmp_path, code, problem, stderr, note):
    (tmp_path / "stderr").write_text(stderr)
    result = SimpleNamespace(ok=False, code=code, ending="ended", stderr=tmp_path / "stderr")
    assert outcome_of(AgentRun(result, ANSWER, Spend(), None, problem), ANSWER, Caps()) == ("failed", note)
