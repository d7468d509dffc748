"""An agent without root's rights makes its slot read-only, unreadable or very deep, and Pawl carries on."""

import os
import sys

import pytest

from runs.files.remove import remove
from tests.support.lab import LOWER, need
from tests.support.missions import DONE, WRITE, definition

pytestmark = pytest.mark.slow
# It goes down step by step, since the whole path may be longer than the system allows.
NEST = f"""{sys.executable} -c '
import os, sys
os.chdir(sys.argv[1])
for _ in range(1200):
    os.mkdir(sys.argv[2])
    os.chdir(sys.argv[2])
open("file", "w").close()'"""
SPOILS = {
    "a read-only exchange": "chmod a-w ../exchange",
    "an unreadable exchange": "mkdir -p ../exchange/notes.md.d/in; chmod 0 ../exchange/notes.md.d ../exchange",
    "a read-only folder": "chmod -R a-w src",
    "unreadable files": "chmod 0 value.txt src .git .",
    "a read-only slot": "chmod -R a-w ..",
    "an unreadable slot": "chmod 0 ../git/info ../git ../claim.json ..",
    "deep": f"{NEST} . d; {NEST} .git/refs/heads d",
    "deep and long": f"{NEST} src folder; {NEST} ../exchange $RANDOM",
    "deep and ignored": f"mkdir build; {NEST} build d",
}


@pytest.fixture
def lab(lab):
    """Root keeps its name here, but not its power over files' rights."""
    if os.geteuid() == 0:
        lab.enter = [need("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]
    lab.commit({"src/kept.txt": "kept\n", ".gitignore": "build/\n"})
    yield lab
    remove(lab.home)  # pytest's own way recurses


def assert_cleans(lab):
    lab.pawl("clean", "x")
    assert list(lab.home.glob("checkouts/*/*-*/")) == []


@pytest.mark.parametrize("spoil", SPOILS)
def test_an_experiment_keeps_each_change_and_can_be_cleaned(lab, spoil):
    can_write = "touch src/kept.txt src/new ../exchange/new && rm src/new"
    bound = "touch $OUT/locked; chmod 0 $OUT/locked; ! cat $OUT/locked && rm -f $OUT/locked"
    lab.experiment(f"{bound} && {can_write} && {LOWER}; {SPOILS[spoil]}", n=2)
    records = lab.run()
    assert lab.outcomes() == ["merged", "merged"]
    assert lab.kept_paths() == ["value.txt"]
    assert ("nested too deeply" in records[0]["notes"]) is (spoil in ("deep", "deep and long"))
    assert_cleans(lab)


@pytest.mark.parametrize("spoil", ["a read-only exchange", "an unreadable slot", "deep and long"])
def test_a_missions_cards_land_one_after_the_other(lab, spoil):
    worker = f"{WRITE}; {DONE}; {SPOILS[spoil]}"
    (lab.base / "m.toml").write_text(definition(worker, cards="ab", limits={"max_parallel": 1}))
    assert "is completed" in lab.pawl("mission", "run", "../m.toml").stdout
    assert lab.git("diff", "--name-only", "main", "pawl/mission-1").split() == ["a.txt", "b.txt"]


def test_a_slot_that_a_dead_runner_left_unreadable_is_salvaged(lab):
    lab.experiment(f"{LOWER}; chmod -R a-w ..; chmod 0 ..; kill -9 $PPID")
    lab.run(code=-9)
    assert_cleans(lab)
    assert "+99" in lab.artifact(1, "changes.diff")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("taken", ["tree/src/theirs", "exchange", "."])
def test_a_slot_with_another_users_files_is_set_aside(lab, taken):
    lab.experiment()
    lab.run()
    (slot,) = lab.home.glob("checkouts/*/agent-0")
    (slot / taken / "inner").mkdir(parents=True)
    os.chown(slot / taken, 65534, 65534)
    lab.experiment(n=2)
    lab.run()
    assert lab.outcomes() == ["merged", "merged"]
    lab.pawl("clean", "x")


def test_removing_a_deep_folder_follows_no_link(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/file").touch()
    folder = tmp_path / "top"
    for _ in range(1200):
        folder.mkdir()
        folder /= "d"
    folder.symlink_to(tmp_path / "mine")
    remove(tmp_path / "top")
    assert [path.name for path in tmp_path.rglob("*")] == ["mine", "file"]
