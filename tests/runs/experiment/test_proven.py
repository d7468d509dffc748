"""A gain is kept only if it is real."""

import fcntl
import json
import os
from statistics import median

from tests.support.lab import wait_for
from tests.support.noisy import in_turn, noisy


def runs(lab):
    return (lab.out / "score").read_text().split()


def test_noise_is_not_kept_and_a_real_gain_is_and_the_noise_outlives_the_state(lab):
    noisy(lab)
    lab.experiment(in_turn(100, 100, 100, 50), n=4)
    records = lab.run()
    assert lab.outcomes() == ["discarded"] * 3 + ["merged"]
    assert any(record["notes"].startswith("inconclusive") for record in records)
    won = records[-1]
    assert runs(lab)[-6:] == ["50", "100", "100", "50", "50", "100"]
    assert lab.state()["best_score"] == won["score"] == median(won["samples"]) > min(won["samples"])
    assert won["evidence"]["gain"]["low"] < 50 < won["evidence"]["gain"]["high"]
    assert "The scorer is noisy" in lab.artifact(2, "prompt.md")

    before = len(runs(lab))
    (lab.folder / "state.json").write_text(json.dumps({k: v for k, v in lab.state().items() if k != "noise"}))
    lab.experiment(in_turn(*[50] * 5), n=5)
    last = lab.run()[-1]
    assert (last["outcome"], len(runs(lab)) - before) == ("discarded", 2 * len(last["samples"]))
    assert lab.state()["noise"] > 0


def test_an_exact_scorer_runs_once_for_a_loser_and_min_gain_patience_and_target_apply(lab):
    noisy(lab, noise=0)
    lab.experiment(
        in_turn(101, 99, 98, 50, 1), n=5, objective={"min_gain": "2 %", "target": 50}, iteration={"patience": 2}
    )
    assert "by less than min_gain, 2" in lab.run()[1]["notes"]
    assert (len(lab.records()), lab.state()["stop_reason"]) == (2, "patience")
    lab.run("--fresh")
    assert runs(lab) == ["100"] * 5 + ["101", "99"] + ["98"] * 3 + ["50"] * 3
    assert (lab.outcomes(), lab.state()["stop_reason"]) == (["discarded"] * 2 + ["merged"] * 2, "target")


def test_what_one_run_of_the_scorer_leaves_does_not_help_the_next(lab):
    lab.commit({"score.sh": "bash work.sh\n", "work.sh": "echo 100\n", "seen": ""})
    by_new_file = "echo 'if test -e cache; then echo 1; else touch cache; echo 99; fi' > work.sh"
    by_edit = "echo 'if test -s seen; then echo 1; else echo x > seen; echo 98; fi' > work.sh"
    lab.experiment(f"if test {{iter}} = 1; then {by_new_file}; else {by_edit}; fi", n=2)
    assert [record["samples"] for record in lab.run()] == [[99] * 3, [98] * 3]


def test_only_one_commits_services_are_up_at_a_time_and_a_gate_may_build_for_the_scorer(lab):
    noisy(lab, noise=1)
    lab.experiment(
        in_turn(50),
        setup={"command": "mkdir $OUT/port"},
        teardown={"command": "rmdir $OUT/port"},
        gate={"command": "cp score.sh built.sh"},
        objective={"command": "bash built.sh"},
    )
    assert lab.run()[0]["outcome"] == "merged"


def test_a_noisy_measurement_waits_for_the_machines_lock_and_can_be_stopped_there(lab):
    noisy(lab)
    lab.env["PAWL_MEASURE_LOCK"] = str(lab.base)
    lab.experiment("echo > $OUT/working; until test -e $OUT/go; do sleep .02; done; echo 1 > value.txt")
    runner = lab.spawn("run", "x")
    lab.noted("working")
    other = os.open(lab.base, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    (lab.out / "go").touch()
    wait_for(lambda: "Waiting for another measurement" in (lab.folder / "events.jsonl").read_text())
    runner.terminate()
    assert (runner.wait(), lab.outcomes(), set(runs(lab))) == (143, ["killed"], {"100"})
    os.close(other)


def test_check_prints_the_noise_the_smallest_provable_gain_and_its_cost(lab):
    noisy(lab)
    lab.experiment(objective={"max_samples": 10})
    lines = dict(line.split(": ", 1) for line in lab.pawl("check", "x").stdout.splitlines()[-3:])
    assert 2.5 < float(lines["Noise"].split(",")[0]) < 10
    assert 8 < float(lines["Smallest provable gain"].split()[1].rstrip(",")) < 40
    assert lines["Cost"].startswith("up to 20 runs")
