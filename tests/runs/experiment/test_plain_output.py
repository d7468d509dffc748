"""What a plain command says of its change, among all that it prints."""

import pytest

from runs.experiment.running.plain_output import account_in, summary_of

PYTEST = "=== test session starts ===\nplatform linux\ntests/test_a.py ....  [100%]\n\n=== 4 passed in 0.1s ===\n"


@pytest.mark.parametrize(
    "account",
    [
        "Lower a to 20.\n\nIt was needlessly high.\n\nAll tests pass.",
        "Lower a to 20\n\n- one\n- two\n- three\n\n```\nx = 1\nx = 2\nx = 3\n```",
    ],
)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("", "\n\n---\nCo-Authored-By: Bot <b@example.invalid>\nSigned-off-by: Bot <b@example.invalid>\n"),
        ("".join(f"step {number}: fine.\n" for number in range(500)), ""),
        ("[12:00:01] started\nReading a.py\n\nThinking...\n\n", "\n\n🤖 Generated with Bot\n"),
        ("a.py\nb.py\nsrc/c.py\n\n", ""),
        (PYTEST, f"\n\n{PYTEST}\nAll tests pass.\n"),
    ],
)
def test_the_account_is_found_between_logs_and_sign_offs(before, account, after):
    assert account_in(before + account + after) == account


@pytest.mark.parametrize("output", ["", "Done.", "99\n", PYTEST, "---\nCo-Authored-By: Bot <b@example.invalid>"])
def test_output_that_says_nothing_of_a_change_has_none(output):
    assert account_in(output) == ""
    assert summary_of(output, output) == (output if output in ("Done.", "99\n") else "")
