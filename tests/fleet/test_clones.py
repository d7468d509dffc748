"""Submodules and Git LFS on a worker that has only the remote."""

from tests.support.clones import Clones
from tests.support.lab import LOWER, need, wait_for


def test_submodules_and_lfs_objects_reach_a_worker_and_its_changes_come_back_whole(lab, fleet, monkeypatch):
    need("git-lfs")
    clones = Clones(lab, monkeypatch)
    clones.add_submodules()
    clones.sh("git lfs install --local")
    lab.commit({".gitattributes": "value.txt filter=lfs -text\n", "value.txt": "120\n"})
    clones.sh("git push -q origin main")
    fleet.join("one")
    gate = "test -s vendor/lib/deep/deep.txt && git diff --check origin/main"

    fleet.submit("expr $(cat value.txt) + $(cat vendor/lib/lib.txt) > new; mv new value.txt", gate=gate)
    fleet.until("missions/1", status="completed")
    lab.experiment(LOWER, gate={"command": gate})
    fleet.server.until(status="new")
    fleet.server.post("experiments/1/start")
    fleet.server.until(status="finished", best_score=99, worker="one")
    wait_for(lambda: lab.git("branch", "--list", "pawl/x") and lab.kept_paths())

    clones.sh("git clone -q ../remote.git ../fresh; cd ../fresh; git lfs install --local")
    assert clones.sh("cd ../fresh; git checkout -q pawl/mission-1; cat value.txt") == "122"
    assert clones.sh("mv ../remote.git ../gone.git; git checkout -q pawl/x; cat value.txt") == "99"
