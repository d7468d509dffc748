"""Kill Pawl at every write and at random, and check each recovery: python -m tests.soak [SCENARIO...]"""

import argparse
import json
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.soak.checks import BrokenError
from tests.soak.rig import PLACES, Rig
from tests.soak.scenarios import SCENARIOS
from tests.soak.trials import Trial, matrix


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--random", type=int, default=8, help="runs of each scenario with up to 5 kills at random")
    parser.add_argument("--only", default="", help="the trials whose name holds this text")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="trials at once")
    parser.add_argument("--log", type=Path, help="note each trial here, and skip those that have passed")
    parser.add_argument("--places", nargs="+", choices=PLACES, default=PLACES, help="where Pawl runs")
    args = parser.parse_args()
    with TemporaryDirectory(prefix="pawl-soak-") as scratch:
        log = args.log or Path(scratch, "log.jsonl")
        log.touch()
        for place in args.places:
            _soak(place, args, Path(scratch, place), log)
        results = _results(log).values()
    _summarize(results)
    return any(result["fault"] for result in results)


def _soak(place, args, scratch, log):
    names = [name for name in args.scenarios or SCENARIOS if place in SCENARIOS[name].victims]
    trials = []
    with closing(Rig(scratch / "matrix", place)) as rig:
        for name in names:
            trials += matrix(rig, name, args.seed)
            trials += [Trial(name, args.seed * 1000 + each, at_random=5, place=place) for each in range(args.random)]
    Random(args.seed).shuffle(trials)  # so that a run which is cut short has sampled everything
    passed = {name for name, result in _results(log).items() if not result["fault"]}
    trials = [trial for trial in trials if args.only in str(trial) and str(trial) not in passed]
    print(f"{len(trials)} trials on {place}", flush=True)
    with ProcessPoolExecutor(args.jobs) as jobs:
        shares = [(scratch / str(job), place, trials[job :: args.jobs], log) for job in range(args.jobs)]
        for done in [jobs.submit(_work, *share) for share in shares]:
            done.result()


def _results(log):
    return {result["trial"]: result for result in map(json.loads, log.read_text().splitlines())}


def _work(base, place, trials, log):
    with closing(Rig(base, place)) as rig:
        for trial in trials:
            line = json.dumps(_try(rig, trial)) + "\n"
            with log.open("a") as file:
                file.write(line)


def _try(rig, trial):
    fault = None
    try:
        trial.play(rig).check()
    except BrokenError as error:
        fault = str(error)
        print(f"FAULT {trial}, killed {rig.said('kills')}: {fault}", flush=True)
    return {"trial": str(trial), "kills": rig.said("kills"), "fault": fault}


def _summarize(results):
    columns = ("trials", "kills at a write", "kills at random", "trials with no kill", "faults")
    table = {f"{name} on {place}": Counter() for place in PLACES for name in SCENARIOS} | {"all": Counter()}
    for result in results:
        at_random = result["kills"].count("at random")
        counts = (1, len(result["kills"]) - at_random, at_random, not result["kills"], bool(result["fault"]))
        for name in (result["trial"].partition(":")[0], "all"):
            table[name].update(dict(zip(columns, map(int, counts), strict=True)))
    print("| scenario |", " | ".join(columns), "|")
    for name, counts in table.items():
        if counts:
            print(f"| {name} |", " | ".join(str(counts[column]) for column in columns), "|")


if __name__ == "__main__":
    sys.exit(main())
