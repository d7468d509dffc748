"""A seeded sample of `make soak`, and proof that its checks can fail."""

import json
import shutil
from contextlib import closing
from random import Random

import pytest

from tests.soak import checks
from tests.soak.rig import Rig
from tests.soak.trials import Trial, matrix


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("soak"))) as rig:
        yield rig


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_recovery_from_a_sample_of_kills(rig):
    chosen = [
        *Random(1).sample(matrix(rig, "experiment", seed=1), 2),
        Trial("update", point="runner after update-ref"),  # the branch has moved, and the run has lost its stop
        Trial("pick", point="runner after update-ref"),  # the branch is made, and its experiment isn't
        Trial("round", point="runner after update-ref", nth=3),  # the second lane has landed, and has no record
        Trial("card", point="server after update-ref", nth=1),  # the branch is made, and the mission has no row
        Trial("card", point="server after update-ref", nth=2),  # the card has landed, and its row doesn't say so
    ]
    for trial in chosen:
        trial.play(rig).check()
        assert rig.said("kills")[0] == trial.point
    rig.git("branch", "-f", "pawl/mission-1", rig.git("commit-tree", "-p", "pawl/mission-1", "-m", "A", "@^{tree}"))
    rig.database.execute(f"UPDATE control_mission SET tip = '{rig.git('rev-parse', 'pawl/mission-1')}'")
    with pytest.raises(checks.BrokenError, match="what landed"):
        checks.mission(rig, [["a"]])


@pytest.mark.slow
def test_each_kind_of_damage_is_noticed(rig, tmp_path):
    scenario = Trial("experiment").play(rig)
    scenario.check()
    slot = next(rig.home.glob("checkouts/*/agent-0"))
    again = rig.git("commit-tree", "-p", "pawl/x", "-m", "pawl iter 1: score 99", "pawl/x^{tree}")
    shutil.copytree(rig.base, tmp_path / "sound")
    damages = {
        "doesn't parse": lambda: (rig.folder / "noise.json").write_text("{"),
        "the branch:": lambda: rig.git("branch", "-f", "pawl/x", again),
        "the branches": lambda: rig.git("branch", "pawl/stray"),
        "the records' numbers": lambda: edit(rig.folder / "iterations.jsonl", '"iter":2', '"iter":1'),
        "lost or rewritten": lambda: edit(rig.folder / "iterations.jsonl", "improved", "got better"),
        "the state's best": lambda: (rig.folder / "state.json").write_text(json.dumps(rig.state() | {"best_iter": 2})),
        "the attempts' rows": lambda: rig.database.execute("UPDATE control_attempt SET outcome = 'merged'"),
        "pawl rebuild": lambda: rig.database.execute("UPDATE control_attempt SET notes = ''"),
        "checkouts still claimed": (slot / "claim.json").touch,
        "scratch folders": (rig.tmp / "pawl-left").mkdir,
        "processes left": lambda: rig.start(None, "serve", "--no-browser", "--port", "0"),
    }
    for complaint, damage in damages.items():
        shutil.rmtree(rig.base)
        shutil.copytree(tmp_path / "sound", rig.base)
        damage()
        with pytest.raises(checks.BrokenError, match=complaint):
            scenario.check()
    with pytest.raises(checks.BrokenError, match="acknowledged commands"):
        checks.audited(rig, ["experiment.stopped"])
    rig.git("branch", "-f", "pawl/x", "main")
    with pytest.raises(checks.BrokenError, match="kept commits"):
        scenario.witness.look()
