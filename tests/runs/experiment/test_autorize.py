"""A folder that autorize wrote opens, and carries on, in place."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.lab import wait_for

RECORDED = Path(__file__).parents[2] / "data/autorize"
AGENT = (
    'test "$AUTORIZE_WORKDIR" -ef . && echo "print(\'ms=0.$((20 - $1))\')" > words.py && touch outside_allow_paths\n'
)


def adopt(lab, recording):
    base = lab.commit({"bench.py": "import words\n", "words.py": "print('ms=300')\n", "agent.sh": AGENT})
    lab.folder = Path(shutil.copytree(RECORDED / recording, lab.repo / ".autorize/words"))
    state = lab.state() | {"base_commit": base, "deadline": "2100-01-01T01:00:00.123456789+01:00", "novel": [1]}
    (lab.folder / "state.json").write_text(json.dumps(state))
    lab.git("checkout", "-qb", "autorize/words")
    subject = f"autorize iter {state['best_iter']}: score {state['best_score']}"
    lab.commit({"words.py": f"print('ms={state['best_score']}')\n"}, subject)
    lab.git("checkout", "-q", "main")


def test_a_finished_folder_opens_and_runs_again(lab):
    adopt(lab, "finished")
    before = (lab.folder / "iterations.jsonl").read_text()
    assert lab.status() == "finished"
    assert "denied: touched bench.py" in lab.pawl("list", "words").stdout
    assert len(lab.run()) == 10
    config = lab.folder / "config.toml"
    config.write_text(config.read_text().replace("max_iterations = 10", "max_iterations = 1\nnovel = 1"))
    assert "unknown key 'novel'" in lab.pawl("run", "words", "--fresh").stderr
    assert (lab.folder / "iterations.jsonl").read_text().startswith(before)
    assert lab.git("log", "-1", "--format=%s", "autorize/words") == "autorize iter 11: score 0.9"
    assert {"best_iter": 11, "baseline_score": 300, "novel": [1]}.items() <= lab.state().items()
    assert not (lab.repo / ".pawl").exists()


@pytest.mark.slow
def test_a_crashed_folder_recovers_with_its_worktrees_change_and_without_its_agent(lab):
    adopt(lab, "crashed")
    worktree = lab.folder / "iter-0006/wt"
    lab.git("worktree", "add", "-q", "--detach", str(worktree), "autorize/words")
    (worktree / "words.py").write_text("half done\n")
    agent = subprocess.Popen(["sleep", "300"], env=lab.env | {"AUTORIZE_WORKDIR": str(worktree)})
    assert lab.status() == "crashed"
    lab.pawl("resume", "words")
    wait_for(lambda: agent.poll() is not None)
    assert [(r["iter"], r["outcome"]) for r in lab.records()[5:]] == [(6, "killed"), (7, "merged"), (8, "merged")]
    assert "+half done" in lab.artifact(6, "changes.diff")
    assert "One pass over the words" in lab.artifact(7, "prompt.md")
    assert lab.state()["deadline"] == "2100-01-01T00:00:00.123456Z"
    lab.pawl("clean", "words", "--remove-worktrees")
    assert len(lab.git("worktree", "list").splitlines()) == 1


def test_the_baseline_outlasts_a_rewrite_of_the_state_by_autorize(lab):
    lab.experiment("echo $((100 - {iter})) > value.txt", flavor="autorize", gate={"command": "echo >> $OUT/judged"})
    lab.run()
    theirs = json.loads((RECORDED / "finished/state.json").read_text()).keys() - {"run_iterations_completed"}
    (lab.folder / "state.json").write_text(json.dumps({key: lab.state()[key] for key in theirs}))
    assert json.loads(lab.pawl("status", "x", "--json").stdout)["run_iterations_completed"] == 1
    lab.run("--fresh")
    assert lab.state()["baseline_score"] == 100
    assert (lab.out / "judged").read_text().count("\n") == 3


@pytest.mark.parametrize("scorer", ["exit 1", "echo 100"])
def test_autorizes_defaults_allow_a_broken_baseline_and_an_edit_of_the_scorer(lab, scorer):
    lab.commit({"score.sh": f"{scorer}\n"})
    lab.experiment("echo 'echo 5' > score.sh", flavor="autorize")
    assert ("can't be scored" in lab.pawl("run", "x").stderr) == (scorer == "exit 1")
    assert lab.outcomes() == ["merged"]
