"""Which branch an experiment's work returns to."""

import json

import pytest

from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.experiment.settings.target import fetch_todays_target, target_of


@pytest.mark.slow
def test_the_branch_that_a_run_began_on_stays_its_target(lab):
    lab.git("switch", "-qc", "feature")
    lab.experiment()
    lab.run()
    moved = lab.commit({"other.txt": "1\n"})
    lab.git("switch", "-q", "main")

    assert lab.state()["target"] == "feature"
    assert fetch_todays_target(Folder(lab.repo, "x")) == moved


def test_a_state_of_an_earlier_release_takes_the_key_or_the_usual_branch(lab):
    lab.experiment()
    folder = Folder(lab.repo, "x")
    times = dict.fromkeys(("started_at", "deadline"), "2025-01-01T00:00:00Z")
    folder.state.write_text(json.dumps({"experiment": "x", "branch": "pawl/x", "base_commit": "0", **times}))
    assert target_of(folder) == "main"

    lab.git("switch", "-q", "--detach")
    with pytest.raises(ConfigError, match="Write target"):
        target_of(folder)

    lab.git("update-ref", "refs/remotes/origin/trunk", "HEAD")
    lab.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert target_of(folder) == "trunk"

    lab.experiment(target="release")
    assert target_of(folder) == "release"
