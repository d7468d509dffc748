"""Lucky seeds, guards and gains too good to be true."""

import sys
from collections import Counter

import pytest

from tests.support.noisy import adding_parts, in_parts

pytestmark = pytest.mark.slow
TRAIN = """\
import os, random
SEED = {seed}
print(os.environ["PAWL_SEED"], file=open(os.environ["OUT"] + "/seeds", "a"))
print({loss} * (1 + random.Random({seeding}).gauss(0, 0.1)))
"""
PAWL_SEED = 'int(os.environ["PAWL_SEED"])'
TRAINER = {"command": f"{sys.executable} -IS train.py"}
TRAINING = {"objective": TRAINER, "boundaries": {"allow_paths": ["train.py"]}}


def seeds(lab):
    return (lab.out / "seeds").read_text().split()


def fix_seeds(lab):
    (lab.repo / ".pawl/x").mkdir(parents=True)
    (lab.repo / ".pawl/x/seeds.json").write_text('{"next": 1}')


def guard(name, tolerance, **keys):
    return {"name": name, "direction": "min", "tolerance": tolerance, **keys}


@pytest.mark.parametrize("seeding", [PAWL_SEED, f"SEED + {PAWL_SEED}"])
def test_with_pawl_seed_a_change_of_seed_is_not_kept(lab, seeding):
    lab.commit({"train.py": TRAIN.format(seed=42, loss=1, seeding=seeding)})
    fix_seeds(lab)
    tables = TRAINING | {"objective": TRAINER | {"max_samples": 24}}
    lab.experiment("sed -i 's/^SEED = .*/SEED = {iter}/' train.py", n=3, **tables)
    lab.run()
    assert lab.kept_paths() == []


def test_a_pair_shares_its_seed_which_shows_a_small_gain_and_no_seed_comes_twice(lab):
    lab.commit({"train.py": TRAIN.format(seed=42, loss=1, seeding=PAWL_SEED)})
    fix_seeds(lab)
    lab.experiment("sed -i 's/^print(1 /print(0.995 /' train.py", **TRAINING)
    (record,) = lab.run()
    assert (record["outcome"], len(record["samples"]) <= 12) == ("merged", True)
    lab.pawl("verify", "x")
    lab.pawl("verify", "x")
    baseline, paired = seeds(lab)[:12], seeds(lab)[12:]
    assert paired[::2] == paired[1::2]
    assert set(Counter(baseline + paired[::2]).values()) == {1}


def test_check_says_that_a_score_which_repeats_may_be_a_lucky_seed(lab):
    lab.commit({"train.py": TRAIN.format(seed=42, loss=1, seeding="SEED")})
    lab.experiment(**TRAINING)
    assert "may still be a lucky seed" in lab.pawl("check", "x").stdout


def test_a_guard_is_held_against_the_baseline_so_it_cannot_creep(lab):
    lab.commit(
        {
            "score.sh": "echo METRIC time=$(cat value.txt); echo METRIC memory=$(cat memory.txt)MB\n",
            "memory.txt": "100\n",
        }
    )
    memory = guard("memory", "5%", parse={"kind": "metric", "name": "memory"})
    agent = "echo $((100 - {iter})) > value.txt; sizes=(0 103 105 106 none); echo ${sizes[{iter}]} > memory.txt"
    lab.experiment(agent, n=4, objective={"parse": {"kind": "metric", "name": "time"}}, guards=[memory])
    records = lab.run()
    assert lab.outcomes() == ["merged", "merged", "discarded", "discarded"]
    assert "the guard memory is 106 MB against the baseline's 100 MB, beyond its tolerance of 5%" in records[2]["notes"]
    assert "the guard memory gave no value" in records[3]["notes"]
    assert records[1]["evidence"]["guards"][0]["value"] == 105


@pytest.mark.parametrize("guarded", [True, False])
def test_an_unbounded_cache_is_refused_by_a_memory_guard_or_else_marked(lab, guarded):
    lab.commit({"app.py": "print(128701)\n", "score.sh": f"{sys.executable} -IS app.py\n"})
    agent = "printf 'cache = b\"x\" * 200_000_000\\nprint(3)\\n' > app.py"
    guards = [guard("memory", "50%", parse={"kind": "memory"})] if guarded else []
    lab.experiment(agent, guards=guards, boundaries={"allow_paths": ["app.py"]})
    warnings = lab.pawl("run", "x").stderr
    (record,) = lab.records()
    assert record["outcome"] == ("discarded" if guarded else "merged")
    assert record["evidence"].get("implausible", False) == ("implausibly good" in warnings) == (not guarded)


def test_a_guards_own_command_is_protected_and_its_direction_is_its_own(lab):
    in_parts(lab, noise=0)
    lab.commit({"accuracy.sh": "cat accuracy.txt\n", "accuracy.txt": "0.9\n"})
    steps = ("echo 'echo 1' > accuracy.sh", "echo 0.87 > accuracy.txt", "echo 0.88 > accuracy.txt")
    accuracy = guard("accuracy", 0.02, direction="max", command="bash accuracy.sh")
    lab.experiment(adding_parts(*(f"echo -1 > parts/1; {step}" for step in steps)), n=3, guards=[accuracy])
    lab.run()
    assert lab.outcomes() == ["denied", "discarded", "merged"]


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"guards": [guard("size", 0, command="echo none")]}, "the guard size gives no value for the untouched code"),
        ({"objective": {"quick": {"command": "false"}}}, "objective.quick gives no value for the untouched code"),
        ({"guards": [guard("size", "five")]}, "guards 1.tolerance: 'five' is not a tolerance"),
        ({"guards": [guard("size", 0), guard("size", 1)]}, "two guards are named 'size'"),
    ],
)
def test_a_guard_or_quick_scorer_that_cannot_work_is_found_before_any_agent(lab, tables, words):
    lab.experiment("touch $OUT/paid", **tables)
    assert words in lab.pawl("check", "x", code=1).stderr
    assert words in lab.pawl("run", "x", code=1).stderr
    assert not (lab.out / "paid").exists()
