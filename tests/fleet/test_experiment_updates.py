"""Updating an experiment whose files are on a worker."""

from tests.support.kept import add_parts
from tests.support.lab import wait_for


def test_the_worker_merges_the_target_and_what_was_committed_to_the_projects_branch(fleet):
    lab, server = fleet.lab, fleet.server
    add_parts(lab)
    lab.experiment("echo 20 > a", gate={"command": "test ! -e broken"})
    server.until(status="new")
    fleet.join("one")
    server.post("experiments/1/start")
    server.until(status="finished")
    wait_for(lambda: lab.git("branch", "--list", "pawl/x") and lab.kept("a") == "20")
    lab.git("switch", "-q", "pawl/x")
    by_hand = lab.commit({"b": "15\n"})
    lab.git("switch", "-q", "main")
    target = lab.commit({"theirs": "5\n"})
    lab.git("push", "-q", "origin", "main")

    lab.pawl("update", "x")

    server.until(status="finished", baseline_score=70, best_score=65)
    wait_for(lambda: lab.git("log", "-1", "--format=%P", "pawl/x").split() == [by_hand, target])
    assert not (lab.folder / "state.json").exists()
