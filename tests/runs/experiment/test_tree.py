"""Building on attempts that weren't kept."""

import pytest

from runs.experiment.records.state import ChecksRun, Evidence, Record
from runs.experiment.running.tree import SearchTree
from runs.scoring.estimates import Interval
from tests.support.noisy import adding_parts, in_parts

# Vendoring a function costs 299 bytes. Only then can the dependency go.
TWO_STEPS = "if test -e own.py; then rm -f dependency.py; else head -c 299 /dev/zero | tr '\\0' x > own.py; fi"
NOW = "2026-01-01T00:00:00Z"


def sized(lab):
    lab.commit({"app.py": "a" * 56_000, "dependency.py": "d" * 76_000, "score.sh": "cat *.py | wc -c\n"})


def tried(number, gain, parent=None, finding="no_gain", outcome="discarded"):
    checks = ChecksRun(scorer="s", scorer_hash="h", direction="min", accept="proven")
    evidence = Evidence(finding=finding, gain=Interval.around(gain), incumbent_score=100, checks=checks)
    return Record(iter=number, started_at=NOW, ended_at=NOW, outcome=outcome, evidence=evidence, parent_iter=parent)


@pytest.mark.parametrize(
    ("records", "parents"),
    [
        ([tried(1, -5), tried(2, -1), tried(3, 0)], [2, 1, 3]),
        ([tried(1, -30)], []),
        ([tried(1, 5, finding="guard"), tried(2, 5, finding="promising"), tried(3, 5, finding="gain")], []),
        ([tried(1, -1), tried(2, -2, 1)], [2]),
        ([tried(1, -1), tried(2, -1, 1)], []),
        ([tried(1, -1), tried(2, -40, 1), tried(3, -3)], [3, 1]),
        ([tried(1, -1), tried(2, -40, 1), tried(3, -40, 1), tried(4, -40)], []),
        ([tried(1, -1), tried(2, -2, 1), tried(3, -3, 2), tried(4, -4, 3)], []),
        ([tried(1, -1), tried(2, -2, 1), tried(3, 9, 2, "gain", "merged"), tried(4, -40)], []),
    ],
)
def test_which_attempts_are_built_on(records, parents):
    tree = SearchTree("h")
    for record in records:
        tree.take(record)
    assert [record.iter for record in tree.parents()] == parents


@pytest.mark.slow
@pytest.mark.parametrize(("search", "kept"), [("best", []), ("tree", ["dependency.py", "own.py"])])
def test_a_gain_behind_a_small_loss_is_found_by_the_tree_alone(lab, search, kept):
    sized(lab)
    lab.experiment(TWO_STEPS, n=2, iteration={"search": search})
    second = lab.run()[1]
    assert lab.kept_paths() == kept
    if kept:
        assert (second["parent_iter"], lab.git("rev-list", "--count", "main..pawl/x")) == (1, "1")
        assert "own.py" in lab.artifact(2, "changes.diff")
        assert "own.py" not in lab.artifact(2, "step.diff")
        assert "the change of iteration 1 on top of the best" in lab.artifact(2, "prompt.md")


@pytest.mark.slow
def test_half_the_lanes_of_a_round_build_on_earlier_attempts(lab):
    sized(lab)
    lab.experiment(TWO_STEPS, n=4, iteration={"search": "tree", "parallel": 2})
    records = sorted(lab.run(), key=lambda record: record["iter"])
    assert [(record["outcome"], "parent_iter" in record) for record in records[2:]] == [
        ("merged", True),
        ("discarded", False),
    ]


@pytest.mark.slow
def test_a_person_chooses_the_parent_and_it_comes_on_top_of_what_was_kept_since(lab):
    in_parts(lab, noise=0)
    agent = adding_parts(
        "echo 40 > parts/0; touch own", "echo -1 | tee parts/0 parts/2", "cat parts/0 > $OUT/saw; echo -50 > parts/3"
    )
    lab.experiment(agent, n=2)
    lab.run()
    lab.pawl("build-on", "x", "1")
    lab.experiment(agent, n=4)
    records = lab.run()
    assert [(record["outcome"], record.get("parent_iter")) for record in records[2:]] == [("merged", 1), ("noop", None)]
    assert (lab.noted("saw"), lab.kept_paths()) == ("40", ["own", "parts/0", "parts/2", "parts/3"])
