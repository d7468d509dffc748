"""Strike each step with each outage, and check what follows: python -m tests.soak.outages"""

import argparse
import json
import shutil
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from tempfile import mkdtemp

from tests.soak.outages.trials import matrix
from tests.soak.outages.world import World


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak.outages")
    parser.add_argument("--seed", type=int, default=1, help="for the order of the trials")
    parser.add_argument("--only", default="", help="the trials whose name holds this text")
    parser.add_argument("--most", type=int, help="run no more trials than this")
    parser.add_argument("--jobs", type=int, default=3, help="trials at once")
    parser.add_argument("--log", type=Path, help="note each trial here, and skip those that have passed")
    args = parser.parse_args()
    scratch = Path(mkdtemp(prefix="pawl-outages-"))
    log = args.log or scratch / "log.jsonl"
    log.touch()
    passed = {name for name, result in _results(log).items() if not result["broken"]}
    trials = [trial for trial in matrix() if args.only in str(trial) and str(trial) not in passed]
    Random(args.seed).shuffle(trials)
    trials = sorted(trials[: args.most], key=lambda trial: trial.database)
    print(f"{len(trials)} trials", flush=True)
    with ProcessPoolExecutor(args.jobs) as jobs:
        shares = [(scratch / str(job), trials[job :: args.jobs], log) for job in range(args.jobs)]
        for done in [jobs.submit(_work, *share) for share in shares]:
            done.result()
    results = list(_results(log).values())
    _summarize(results)
    if any(result["broken"] for result in results):
        return f"The logs are in {scratch}."
    shutil.rmtree(scratch)
    return 0


def _results(log):
    return {result["trial"]: result for result in map(json.loads, log.read_text().splitlines())}


def _work(base, trials, log):
    """One installation serves for trial after trial, until one fails."""
    world = None
    try:
        for number, trial in enumerate(trials):
            if world and world.database != trial.database:
                world = world.close()
            world = world or World(base / str(number), trial.database)
            result = {"trial": str(trial), "asked": False, "broken": None}
            try:
                result["asked"] = trial.play(world)
            except Exception as error:
                result["broken"] = f"{type(error).__name__}: {error}"
                print(f"BROKEN {trial}, in {world.lab.base}: {result['broken']}", flush=True)
                world.keep_evidence()
                world = world.close()
            with log.open("a") as file:
                file.write(json.dumps(result) + "\n")
    finally:
        if world:
            world.close()


def _summarize(results):
    table = {}
    for result in sorted(results, key=lambda result: result["trial"]):
        for name in (result["trial"].partition(" at ")[0], "all"):
            counts = table.setdefault(name, Counter())
            counts.update(trials=1, asked=int(result["asked"]), broken=int(bool(result["broken"])))
    print("| fault | trials | asked a question | broke a promise |")
    for name, counts in sorted(table.items(), key=lambda row: row[0] == "all"):
        print(f"| {name} | {counts['trials']} | {counts['asked']} | {counts['broken']} |")


if __name__ == "__main__":
    sys.exit(main())
