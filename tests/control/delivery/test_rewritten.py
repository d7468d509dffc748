"""What a reviewer removes by a force-push stays off the remote, and a squashed pull request isn't offered twice."""

import re

import pytest

from control.models import Mission
from control.services import cards, pull_requests
from runs.errors import ConflictError
from tests.support.missions import DONE, WRITE, card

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


def test_a_fleets_landing_pushes_no_removed_commit_back(bridge, forge):
    bridge.run()
    branch = bridge.mission.branch
    Mission.objects.update(remote=str(forge.path()))
    land_another(bridge, "b")
    drop_the_last_commit(forge, branch)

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

    with pytest.raises(ConflictError, match="was rewritten") as refusal:
        deliver(bridge)
    assert forge.tip(branch) == theirs

    bridge.lab.git(*re.search("`git (.*?)`", str(refusal.value))[1].split(), "-Xtheirs")
    bridge.lab.git("switch", "-q", "main")
    deliver(bridge)
    assert history(forge, branch) == ["Card c", "Card a"]
