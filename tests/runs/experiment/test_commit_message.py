"""What a kept commit's message claims, and how Pawl knows the commit again."""

from pathlib import Path

import pytest

from runs.experiment.records.commit_marks import mark_of
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Record
from runs.experiment.results.commit_message import kept_message
from runs.git.history import Commit
from tests.support.kept import TIMES, HandMadeRun

FOLDER = Folder(Path("/repo"), "x")


def test_a_change_in_a_combination_has_its_own_words_and_the_sets_interval():
    own = Record(iter=2, outcome="discarded", summary="Join the strings once.", **TIMES)
    checks = {"scorer": "make bench", "scorer_hash": "", "direction": "min", "accept": "proven"}
    evidence = {"gain": {"value": 10, "low": 8, "high": 12}, "incumbent_score": 200, "checks": checks}
    figures = {"score": 190, "samples": [189, 190, 191], "unit": "ms", "evidence": evidence}
    proof = Record(iter=5, outcome="merged", includes=[2, 4], **figures, **TIMES)
    assert kept_message(FOLDER, own, proof, ["a.py"]).splitlines() == [
        "Join the strings once",
        "",
        "The evidence is of attempts 2, 4 together.",
        "",
        "Evidence:",
        "- Score: 200 to 190 ms",
        "- Gain: 5.0% better (4.0% to 6.0%), a 95% interval from 3 pairs of runs",
        "- Scorer: make bench (lower is better)",
        "- Gate: none",
        "",
        "Pawl-Experiment: x",
        "Pawl-Attempt: 2",
        "Pawl-Score: 190",
    ]


@pytest.mark.parametrize(
    ("subject", "trailers", "mark"),
    [
        ("pawl iter 3: score 132058", "", (3, 132058)),
        ("Use a set", "Pawl-Experiment: x\nPawl-Attempt: 3\nPawl-Score: -1e-07\n", (3, -1e-7)),
        ("pawl iter 9: score 1", "Pawl-Experiment: x\nPawl-Attempt: 3\nPawl-Score: 2\n", (3, 2)),
        ("Use a set", "Pawl-Experiment: other\nPawl-Attempt: 3\nPawl-Score: 2\n", None),
        ("Merge main into pawl/x", "Pawl-Experiment: x\n", None),
        ("Use a set", "", None),
    ],
)
def test_a_commit_is_known_by_its_trailers_or_by_an_old_subject(subject, trailers, mark):
    assert mark_of(FOLDER, Commit("", "", "", subject, trailers)) == mark


def test_a_reworded_commit_is_credited_after_git_has_dropped_the_recorded_one(lab):
    run = HandMadeRun(lab)
    run.keep(a=15)
    lab.git("commit", "-q", "--amend", "-m", "Lower a", "-m", "Pawl-Experiment: x\nPawl-Attempt: 1\nPawl-Score: 90")
    run.drop_unreachable()
    assert [(each.commit, each.fate) for each in run.credit().changes] == [(lab.git("rev-parse", "HEAD"), "stands")]
