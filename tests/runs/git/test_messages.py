"""Commit messages, from what agents say."""

import pytest

from runs.git.messages import compose, subject_and_body

LONG = "Replace the nested loop over all pairs with a grid of buckets, so that each point meets only its neighbours"


@pytest.mark.parametrize(
    ("summary", "subject", "body"),
    [
        ("Cache the regex. It was compiled on each call.", "Cache the regex", "It was compiled on each call."),
        ("Done! I've **cached** `re.compile` in `__init__`.", "Cached re.compile in __init__", ""),
        ("## Summary\r\n\r\nuse a set\r\n\r\n---\r\nLists are slow.", "Use a set", "Lists are slow."),
        ("# Use a set\nLists are slow.", "Use a set", "Lists are slow."),
        ("Changes:\n* Use a set\n* Drop a*b*c", "Use a set", "- Use a set\n\n- Drop a*b*c"),
        ("parse_row skips blanks, e.g. in v1.2 files.", "parse_row skips blanks, e.g. in v1.2 files", ""),
        ("Follow [the guide](https://example.com/a).", "Follow the guide", ""),
        (LONG, "Replace the nested loop over all pairs with a grid of buckets", LONG),
        ("Word" + " word" * 20, "Word" + " word" * 13 + "...", "Word" + " word" * 20),
        ("", "Change src/a.py, b.py", ""),
        ("Done.", "Change src/a.py, b.py", ""),
        ("All 12 tests still pass. Use a set.", "Use a set", ""),
        ("Let me look at a.py first.\n\nUse a set.\n\n🤖 Generated with Bot", "Use a set", ""),
        ("Tests pass a seed now.", "Tests pass a seed now", ""),
        ("All tests pass.\n\n---\nCo-Authored-By: Bot <b@example.invalid>", "Change src/a.py, b.py", ""),
        ("Let me know if you need more!\n\nBest regards,\nBot", "Change src/a.py, b.py", ""),
        ("99", "Change src/a.py, b.py", "99"),
        ("```\nx = 1\n```", "Change src/a.py, b.py", "    x = 1"),
        ("…nd so on.\n\nAll tests pass.", "Change src/a.py, b.py", "…nd so on.\n\nAll tests pass."),
    ],
)
def test_the_subject_is_the_first_thing_that_the_summary_says(summary, subject, body):
    assert subject_and_body(summary, ["src/a.py", "b.py"]) == (subject, body)


def test_many_files_with_long_names_still_fit_a_subject():
    paths = [f"a/deep/folder/{'x' * 30}{number}.py" for number in range(9)]
    assert subject_and_body("", paths)[0] == f"Change {'x' * 30}0.py and 8 more"


def test_a_message_is_wrapped_above_its_evidence_and_its_trailers():
    message = compose(
        "Use a grid", f"{LONG}:\n1. one\n2. two", {"Gate": "make\ntest", "Holdout": ""}, {"Pawl-Card": "a"}
    )
    assert message == (
        "Use a grid\n\n"
        "Replace the nested loop over all pairs with a grid of buckets, so that\n"
        "each point meets only its neighbours:\n\n"
        "- one\n- two\n\n"
        "Evidence:\n- Gate: make test\n\n"
        "Pawl-Card: a\n"
    )


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("Pawl-Attempt: 7", "Pawl-Attempt - 7"),
        ("**Pawl-Score**: 1", "Pawl-Score - 1"),
        ("Co-authored-by: A <a@b.c>", "Co-authored-by - A <a@b.c>"),
        ("Fixes #12", "Fixes (see #12)"),
        ("closes:\n`o/r#3`", "closes (see o/r#3)"),
        ("Resolved https://forge.example/o/r/issues/4", "Resolved (see https://forge.example/o/r/issues/4)"),
        ("Tidy [skip ci]", "Tidy (skip ci)"),
        ("This reverts commit abc", "This undoes commit abc"),
        ("a\0b\x1b[31m", "a\ufffdb"),
    ],
)
def test_an_agents_words_command_neither_git_nor_a_forge_nor_pawl(said, written):
    assert compose(said, said, {}, {"Pawl-Card": "a"}) == f"{written}\n\n{written}\n\nPawl-Card: a\n"
