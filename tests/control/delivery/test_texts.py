"""The rules for what goes to a pull request, and for what comes back from it."""

import pytest

from control.delivery import feedback
from control.delivery.descriptions import _BEGIN, _END, PullRequestText, as_many_as_fit, rewritten
from control.delivery.pull_request_view import ForgeCheck, ForgeComment, PullRequestView

OLD = PullRequestText("Old", f"{_BEGIN}\nold\n{_END}")
NEW = PullRequestText("New", f"{_BEGIN}\nnew\n{_END}")


@pytest.mark.parametrize(
    ("found", "written", "result"),
    [
        (OLD, OLD, NEW),
        (("Mine", f"a{OLD.body}b"), OLD, ("Mine", f"a{NEW.body}b")),
        (("Old", "All my own."), OLD, ("New", f"All my own.\n\n{NEW.body}")),
        (("Old", f"{_BEGIN} an agent said {_END} and more {_END}b"), OLD, ("New", f"{NEW.body}b")),
        (("An earlier release's", "Its receipt."), None, NEW),
    ],
)
def test_only_pawls_part_of_the_text_is_rewritten(found, written, result):
    assert rewritten(PullRequestText(*found), written, NEW) == result


def test_a_part_that_is_too_long_is_left_out_whole():
    assert as_many_as_fit(["a", "b" * 20, "c"], room=10) == ["a", "c", "There is no room for 1 more. See the commits."]


@pytest.mark.parametrize(
    ("kind", "said", "asks"),
    [
        ("line", {"user": {"login": "reviewer[bot]", "type": "Bot"}}, True),
        ("conversation", {"user": {"login": "coverage[bot]", "type": "Bot"}}, False),
        ("conversation", {"user": None}, True),
        ("conversation", {"body": None}, False),
        ("review", {"state": "CHANGES_REQUESTED"}, True),
        ("review", {"state": "APPROVED"}, False),
        ("review", {"state": "PENDING"}, False),
    ],
)
def test_which_comments_ask_for_work(kind, said, asks):
    assert feedback.asks_for_work(ForgeComment(**{"id": 1, "kind": kind, "body": "Do it.", **said})) is asks


def test_a_comment_stays_inside_its_fence_and_brings_what_it_answers():
    first = ForgeComment(id=1, body="Why a list?")
    reply = ForgeComment(id=2, body="```\nUse a set.", in_reply_to_id=1, html_url="javascript:alert(1)")

    found = feedback.from_comment(reply, [first, reply])

    assert "````\n```\nUse a set.\n````" in found.brief
    assert "Why a list?" in found.brief
    assert found.url == ""


def test_a_long_log_keeps_the_lines_before_its_error():
    log = "noise\n" * 100_000 + "the cause\n##[error]exit 1\n" + "cleaning up\n" * 10_000

    brief = feedback.from_check(ForgeCheck(name="test"), "a" * 40, log).brief

    assert "the cause\n##[error]exit 1\n```" in brief
    assert len(brief) < 9000


def test_a_check_that_was_run_again_counts_as_its_latest_run():
    runs = [
        {"name": "test", "conclusion": "SUCCESS", "startedAt": "2026-01-02T00:00:00Z"},
        {"name": "test", "conclusion": "FAILURE", "startedAt": "2026-01-01T00:00:00Z"},
        {"name": "old", "conclusion": "CANCELLED"},
        {"context": "ci/other", "state": "ERROR", "targetUrl": None},
    ]

    checks = PullRequestView(state="OPEN", statusCheckRollup=runs).checks

    assert [(check.label, check.state) for check in checks] == [
        ("ci/other", "failed"),
        ("test", "passed"),
        ("old", "skipped"),
    ]
