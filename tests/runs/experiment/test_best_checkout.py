"""The best so far keeps its checkout, as long as that is still what setup and the gate made."""

import pytest

from tests.support.noisy import noisy

pytestmark = pytest.mark.slow
GATE = {"command": "cat value.* >> $OUT/gated; cp score.sh built.sh"}
BUILT = {"command": "bash built.sh"}
BY_TURNS = "case {iter} in 1) echo 50;; 2) echo 150;; 3) echo 20;; esac > value.txt"


def gated(lab):
    return (lab.out / "gated").read_text().split()


def test_an_attempt_pays_for_its_own_gate_alone(lab):
    noisy(lab, noise=1)
    lab.experiment(BY_TURNS, n=3, gate=GATE, objective=BUILT)
    assert [record["outcome"] for record in lab.run()] == ["merged", "discarded", "merged"]
    assert gated(lab) == ["100", "50", "150", "20"]
    assert float(lab.artifact(3, "incumbent/score.stdout")) < 75


@pytest.mark.parametrize(
    "meddling",
    [
        "f=$(echo ../../judge-0/tree/value.txt); cp -p $f $OUT/old; echo 900 > $f; touch -r $OUT/old $f",
        "rm ../../judge-0/tree/built.sh",
        "mkdir ../../judge-0/tree/__pycache__",
        "echo new > $OUT/../repo/data",
    ],
)
def test_the_best_is_set_up_again_once_its_files_have_changed(lab, meddling):
    noisy(lab, noise=1)
    lab.commit({".gitignore": "data\n"})
    lab.write({"data": "old"})
    lab.experiment(f"{meddling}; echo 150 > value.txt", gate=GATE, objective=BUILT, copy_paths=["data"])
    assert [record["outcome"] for record in lab.run()] == ["discarded"]
    assert gated(lab) == ["100", "150", "100"]


def test_what_the_holdout_leaves_is_gone_before_the_scorer_runs_again(lab):
    noisy(lab, noise=1)
    scorer = {"command": "test ! -e __pycache__/answers && bash built.sh"}
    holdout = {"command": "mkdir -p __pycache__; touch __pycache__/answers; cat value.*"}
    lab.experiment(BY_TURNS, n=3, gate=GATE, objective=scorer, holdout=holdout)
    assert [record["outcome"] for record in lab.run()] == ["merged", "discarded", "merged"]
