"""Missions in clones that are not plain, through to delivery."""

import pytest

from control.services import projects
from tests.support.clones import Clones
from tests.support.lab import need

pytestmark = pytest.mark.slow


def test_a_partial_clone_with_a_submodule_and_lfs_delivers_a_branch_that_can_be_cloned(bridge, monkeypatch, client):
    need("git-lfs")
    lab = bridge.lab
    clones = Clones(lab, monkeypatch)
    clones.add_submodules()
    lab.commit({".gitattributes": "*.bin filter=lfs -text\n", "far/list.txt": "a\n\n\n\nb\n"})
    clones.clone("--filter=tree:0 --sparse")
    clones.sh("git lfs install --local")
    bridge.project = projects.register(str(lab.repo), by=bridge.owner)
    worker = "cp vendor/lib/deep/deep.txt $PAWL_CARD.bin; sed -i s/$PAWL_CARD/done/ far/list.txt"
    status = bridge.run(worker, cards=["a", "b"], gate="git diff --check origin/main", limits={"max_parallel": 2})
    assert status == "completed"

    (lab.out / "gh").write_text("#!/bin/sh\necho https://forge.example/pull/1\n")
    (lab.out / "gh").chmod(0o755)
    monkeypatch.setattr("control.delivery.gh.CALLER_ENVIRONMENT", lab.env | {"PATH": str(lab.out)})
    client.force_login(bridge.owner)
    assert client.post(f"/api/v1/missions/{bridge.mission.pk}/deliver").json()["delivery_state"] == "complete"
    clones.sh("git clone -q ../remote.git ../fresh; cd ../fresh; git lfs install --local")
    delivered = clones.sh(f"cd ../fresh; git checkout -q {bridge.mission.branch}; cat a.bin b.bin far/list.txt")
    assert delivered.split() == ["3", "3", "done", "done"]
    assert lab.git("show", f"{bridge.mission.branch}:a.bin").startswith("version https://git-lfs")
