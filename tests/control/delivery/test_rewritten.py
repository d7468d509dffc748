"""What a reviewer removes by a force-push stays off the remote, and a squashed pull request isn't offered twice."""

import re

import pytest

from control.models import Mission
from control.services import cards, pull_requests
from runs.errors import ConflictError
from tests.support.missions import DONE, WRITE, card, definition

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_machine")]


def deliver(bridge):
    pull_requests.deliver(bridge.mission, by=bridge.owner)


def land_another(bridge, key):
    cards.add(bridge.mission, card(key), by=bridge.owner)
    return bridge.settle()


def drop_the_last_commit(forge, branch):
    forge.git("update-ref", f"refs/heads/{branch}", f"{branch}~")
    return forge.tip(branch)


def history(forge, branch):
    return forge.git("log", "--format=%s", f"main..{branch}").splitlines()


def test_with_no_new_work_the_branch_takes_the_remotes_commit(bridge, forge):
    bridge.run()
    land_another(bridge, "b")
    deliver(bridge)
    branch = bridge.mission.branch
    theirs = drop_the_last_commit(forge, branch)

    deliver(bridge)

    assert forge.tip(branch) == bridge.lab.git("rev-parse", branch) == theirs
    assert "Card b" not in forge.pulls[0].body


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_fleets_landing_pushes_no_removed_commit_back(bridge, forge, is_merged):
    bridge.run()
    branch = bridge.mission.branch
    Mission.objects.update(remote=str(forge.path()))
    land_another(bridge, "b")
    deliver(bridge)
    drop_the_last_commit(forge, branch)
    if is_merged:
        forge.squash(forge.pulls[0])
        with pytest.raises(ConflictError, match="nothing new"):
            deliver(bridge)

    assert land_another(bridge, "c") == "completed"

    assert history(forge, branch) == ["Card c", "Card a"]
    assert bridge.landed() == {"a.txt": "1", "c.txt": "1"}


def test_new_work_that_conflicts_is_refused_with_commands_that_mend_it(bridge, forge, deliver_what_is_due):
    bridge.run(f"{WRITE}; echo $PAWL_CARD >> log.txt; {DONE}", pull_request=True)
    land_another(bridge, "b")
    deliver_what_is_due()
    branch = bridge.mission.branch
    theirs = drop_the_last_commit(forge, branch)
    land_another(bridge, "c")
    deliver_what_is_due()
    assert bridge.settle() == "completed"

    with pytest.raises(ConflictError, match=r"was rewritten.*conflicts in log\.txt") as refusal:
        deliver(bridge)
    assert forge.tip(branch) == theirs

    bridge.lab.git(*re.search("`git (.*?)`", str(refusal.value))[1].split(), "-Xtheirs")
    bridge.lab.git("switch", "-q", "main")
    deliver(bridge)
    assert history(forge, branch) == ["Card c", "Card a"]


@pytest.mark.parametrize("gate", ["true", "test ! -e c.txt || test -e b.txt"], ids=["green", "red"])
def test_new_work_is_replayed_on_a_rewritten_branch_and_gated(bridge, forge, deliver_what_is_due, gate):
    bridge.run(gate=gate, pull_request=True)
    land_another(bridge, "b")
    deliver_what_is_due()
    branch = bridge.mission.branch
    theirs = drop_the_last_commit(forge, branch)
    land_another(bridge, "c")
    message = bridge.lab.git("log", "-1", "--format=%B", branch)

    deliver_what_is_due()
    assert bridge.settle() == "completed"
    deliver_what_is_due()

    bridge.mission.refresh_from_db()
    if gate == "true":
        assert forge.tip(branch) == bridge.mission.tip
        assert forge.git("log", "-1", "--format=%P %B", branch) == f"{theirs} {message}"
        assert bridge.landed() == {"a.txt": "1", "c.txt": "1"}
        assert re.findall(r"Card \w", forge.pulls[0].body) == ["Card a", "Card c"]
    else:
        assert forge.tip(branch) == theirs
        assert re.search("was rewritten.*gate", bridge.mission.delivery)


def test_after_a_squash_only_the_new_work_is_offered(bridge, forge, deliver_what_is_due):
    bridge.run(f"echo $PAWL_CARD >> log.txt; {DONE}", pull_request=True)
    deliver_what_is_due()
    forge.squash(forge.pulls[0])
    land_another(bridge, "b")

    deliver_what_is_due()
    assert bridge.settle() == "completed"
    deliver_what_is_due()

    bridge.mission.refresh_from_db()
    assert history(forge, bridge.mission.branch) == ["Card b"]
    assert (bridge.mission.behind, bridge.mission.conflicts) == (0, [])
    assert re.findall(r"Card \w", forge.pulls[1].body) == ["Card b"]


def test_an_experiments_new_work_is_replayed_after_an_amend_and_after_a_squash(lab, forge):
    lab.experiment()
    lab.run()
    lab.pawl("deliver", "x")
    amended = forge.git("commit-tree", "pawl/x^{tree}", "-p", "main", "-m", "Reworded")
    forge.git("update-ref", "refs/heads/pawl/x", amended)
    lab.run("--fresh")

    lab.pawl("deliver", "x")
    assert forge.git("rev-parse", "pawl/x^@") == amended

    forge.squash(forge.pulls[0])
    lab.run("--fresh")

    lab.pawl("deliver", "x")
    assert forge.git("rev-parse", "pawl/x^@") == forge.tip("main")


def test_with_no_server_the_command_replays_a_persons_commit_without_the_removed_file(lab, forge):
    branch = "pawl/mission-1"
    (lab.base / "mission.toml").write_text(definition(pull_request=True))
    lab.pawl("mission", "run", "../mission.toml")
    amended = forge.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Without the file")
    forge.git("update-ref", f"refs/heads/{branch}", amended)
    lab.git("switch", "-q", branch)
    lab.commit({"own.txt": ""}, "By hand")
    lab.git("switch", "-q", "main")
    author = lab.git("log", "-1", "--format=%an %ae %at", branch)

    lab.pawl("deliver", "mission-1")

    assert history(forge, branch) == ["By hand", "Without the file"]
    assert forge.git("diff", "--name-only", "main", branch) == "own.txt"
    assert forge.git("log", "-1", "--format=%an %ae %at", branch) == author


def test_an_attempt_that_a_reviewer_has_dropped_is_neither_restored_nor_claimed(lab, forge):
    lab.experiment()
    lab.run()
    lab.run("--fresh")
    lab.pawl("deliver", "x")
    [pull] = forge.pulls
    assert "to 98" in pull.title
    drop_the_last_commit(forge, "pawl/x")
    theirs = forge.commit("pawl/x", {"theirs.txt": ""})

    lab.pawl("deliver", "x")

    assert forge.tip("pawl/x") == lab.git("rev-parse", "pawl/x") == theirs
    assert "to 98" not in pull.title
