import pytest

from control.web.tags import gist


@pytest.mark.parametrize(
    ("notes", "line"),
    [
        ("improved to 437\nThe agent reached its cap.", "improved to 437. The agent reached its cap."),
        ("the gate failed:\ncollected 2\n== 1 failed ==", "the gate failed: 1 failed"),
        ("It ended.\nWhy?", "It ended. Why?"),
        ("one line\n", "one line"),
    ],
)
def test_two_lines_never_run_into_one_sentence(notes, line):
    assert gist(notes) == line
