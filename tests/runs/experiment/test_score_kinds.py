"""Units, files and measured scores, through the real command."""

import json

import pytest

from tests.support.lab import need, need_sandbox

pytestmark = pytest.mark.slow

MEAN = {"parse": {"kind": "regex", "pattern": "mean: ([0-9.]+)"}, "accept": "better"}


def in_turn(*values):
    return f"values=(0 {' '.join(map(repr, values))}); echo ${{values[{{iter}}]}} > value.txt"


def results(lab):
    return [(record["outcome"], record["score"]) for record in lab.records()]


def test_slower_code_in_a_larger_unit_is_not_kept_also_after_a_resume_and_the_unit_is_shown(lab):
    lab.commit({"value.txt": "mean: 850.0 ms\n"})
    agent = in_turn("mean: 1.400 s", "mean: 2 ticks", "mean: 1.2 s", "mean: 0.5 s")
    lab.experiment(agent, n=2, objective=MEAN)
    assert "scores 850 ms" in lab.pawl("check", "x").stdout
    assert "1400 ms is no better than the best, 850 ms" in lab.pawl("run", "x").stdout
    lab.run("--fresh")
    assert results(lab) == [("discarded", 1400), ("invalid", None), ("discarded", 1200), ("merged", 500)]
    assert "its unit changed from 'ms' to 'ticks'" in lab.records()[1]["notes"]
    assert "850 ms: the baseline" in lab.artifact(2, "prompt.md")
    assert "500 ms (iteration 4)" in lab.pawl("status", "x").stdout
    verified = lab.pawl("verify", "x").stdout
    assert "850 ms at" in verified
    assert "500 ms at" in verified


def test_with_no_baseline_the_first_score_settles_the_unit(lab):
    lab.experiment(in_turn("900 kB", "1.1 MB"), objective={"baseline": False})
    lab.run()
    lab.run("--fresh")
    assert results(lab) == [("merged", 900), ("discarded", 1100)]


def test_a_run_that_stored_no_unit_takes_that_of_its_best(lab):
    lab.commit({"value.txt": "mean: 850 ms\n"})
    lab.experiment(in_turn("mean: 800 ms", "mean: 1.4 s"), objective=MEAN)
    lab.run()
    (lab.folder / "unit.json").unlink()
    assert "measured again" not in lab.pawl("run", "x", "--fresh").stdout
    assert results(lab) == [("merged", 800), ("discarded", 1400)]


def test_the_target_and_the_smallest_gain_are_in_the_objectives_unit(lab):
    lab.commit({"value.txt": "2 s\n"})
    lab.experiment(in_turn("1.95 s", "0.9 s"), n=5, objective={"unit": "ms", "min_gain": 100, "target": 1000})
    assert "Reached the target (1000 ms)" in lab.pawl("run", "x").stdout
    assert results(lab) == [("discarded", 1950), ("merged", 900)]


def test_the_holdout_converts_its_own_units(lab):
    held_out = "case $(cat value.txt) in 90) echo 1.4 s;; 80) echo 0.8 s;; *) echo 850 ms;; esac > held.txt"
    lab.commit({"held.sh": held_out})
    lab.experiment(in_turn("90", "80"), n=2, holdout={"command": "bash held.sh", "parse": {"file": "held.txt"}})
    assert [record["evidence"]["holdout"] for record in lab.run()] == ["failed", "passed"]


def test_only_a_plain_file_that_the_scorer_has_just_written_is_read(lab):
    (lab.out / "result").write_text("METRIC size=1\n")
    scorer = """
        case $(cat value.txt) in
            silent) ;;
            link) ln -s $OUT/result out/result;;
            folder) rm -r out; ln -s $OUT out;;
            pipe) mkfifo out/result;;
            *) echo "METRIC size=$(cat value.txt)" >> out/result;;
        esac
    """
    lab.commit({"score.sh": scorer, "out/result": "METRIC size=2\nMETRIC old=2\n"})
    lab.experiment(
        in_turn("silent", "link", "folder", "pipe", "90"),
        n=5,
        objective={"parse": {"kind": "metric", "file": "out/result"}},
        gate={"command": "echo >> $OUT/gates"},
    )
    notes = [record["notes"] for record in lab.run()]
    assert results(lab) == [("invalid", None)] * 4 + [("merged", 90)]
    for words, said in zip(["not written", "is a link", "is a link", "not written"], notes, strict=False):
        assert words in said
    assert (lab.out / "result").read_text() == "METRIC size=1\n"
    assert (
        len((lab.out / "gates").read_text()) <= 7
    )  # the committed file is put back, so no sample needs a new checkout


@pytest.mark.parametrize(
    ("kind", "command", "unit", "least"),
    [
        ("time", "sleep $(cat value.txt)e-3", "s", 0.1),
        ("memory", "head -c $(cat value.txt)M /dev/zero | tail", "MiB", 100),
        ("instructions", "for i in $(seq $(cat value.txt)); do :; done", "instructions", 1e6),
    ],
)
def test_pawl_measures_a_command_inside_the_sandbox(lab, kind, command, unit, least):
    need_sandbox()
    if kind == "instructions":
        need("valgrind")
    objective = {"command": f"echo noise; {command}", "parse": {"kind": kind}, "accept": "better"}
    lab.experiment(
        "echo 1 > value.txt",
        objective=objective,
        agent={"sandbox": True},
        boundaries={"allow_paths": ["value.txt"]},
    )
    [record] = lab.run()
    status = json.loads(lab.pawl("status", "x", "--json").stdout)
    assert status["unit"] == unit
    assert status["baseline_score"] >= least
    assert kind == "time" or record["outcome"] == "merged"  # a busy machine may slow any one run
