"""The commit that lands a card."""

import pytest

from control.delivery import follow_ups
from control.delivery.feedback import Feedback
from control.services import cards
from runs.errors import ConfigError
from tests.support.missions import PASS, first, says

pytestmark = pytest.mark.slow

DESCRIPTION = "Add a.txt, since the tests read it. Closes #3."
WORK = f"touch a.txt test_a.sh; {says(result='phase_complete', summary=DESCRIPTION)}"
GATE = "test ! -e test_a.sh || test -e a.txt"


@pytest.mark.usefixtures("one_machine")
def test_an_answer_to_a_reviewer_leaves_the_description_and_the_commit_is_signed(bridge):
    bridge.lab.write({".pawl/project.toml": '[commits]\nauthor = "Ada <ada@example.com>"\nsign = true\n'})
    worker = first(WORK, says(result="phase_complete", summary="Yes, it is empty on purpose."))
    keys = {"auditor": first(says(verdict="RETRY", feedback="Is it meant to be empty?"), PASS), "gate": GATE}
    with pytest.raises(ConfigError, match="can't sign"):
        bridge.submit(worker, **keys)

    bridge.lab.sign_with_ssh()
    assert bridge.run(worker, **keys) == "completed"
    assert bridge.card().load_progress().result.summary == DESCRIPTION
    assert bridge.lab.git("log", "-1", "--format=%an %G?%n%B", bridge.mission.branch).splitlines() == [
        "Ada G",
        "Card a",
        "",
        "Add a.txt, since the tests read it. Closes (see #3).",
        "",
        "The task: Do a.",
        "",
        "Evidence:",
        f"- Gate: {GATE} (passed)",
        "- Review: passed by an auditor",
        "- Tests: The tests fail without the change, and pass with it. (test_a.sh)",
        "",
        f"Pawl-Mission: {bridge.mission.pk}",
        "Pawl-Card: a",
    ]


def test_a_rework_that_changes_files_adds_to_the_description_and_a_question_does_not(bridge):
    asks = says(result="blocked", summary="Which colour?")
    mends = f"touch b.txt; {says(result='phase_complete', summary='Add b.txt too.')}"
    worker = f"case $PAWL_ATTEMPT in 1) {WORK};; 2) {asks};; *) {mends};; esac"
    assert bridge.run(worker, gate="test -e b.txt") == "waiting"
    assert bridge.answer("retry", "Blue.") == "completed"
    assert bridge.card().load_progress().result.summary == f"{DESCRIPTION}\n\nAdd b.txt too."


@pytest.mark.parametrize(
    ("summary", "opening"),
    [
        ("Bound the cache at 100. It grew for ever.", "Bound the cache at 100\n\nIt grew for ever."),
        ("Done.", "Address a comment on the pull request"),
    ],
)
def test_an_answer_to_a_comment_says_what_changed_and_links_to_the_comment(bridge, summary, opening):
    url = "https://forge.example/o/r/pull/1#discussion_r7"
    bridge.run(f"touch $PAWL_CARD.txt; {says(result='phase_complete', summary=summary)}")
    follow_ups.propose(bridge.mission, [Feedback("line:7", "vera: Please bound the cache.", "A reviewer wrote:", url)])

    cards.approve(bridge.mission.cards.get(source="line:7"), by=bridge.owner)

    assert bridge.settle() == "completed"
    message = bridge.lab.git("log", "-1", "--format=%B", bridge.mission.branch)
    assert message.startswith(f"{opening}\n\nIn answer to {url}\n\nEvidence:")
