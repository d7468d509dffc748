"""What Pawl adds to an iteration whose agent and scorer take no time."""

import json
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.benchmarks.floor import GitAlone
from tests.support.lab import Lab

ALWAYS_BETTER = "echo -{iter} > value.txt"
INSTANT = {"objective": {"command": "cat value.txt"}, "boundaries": {"allow_paths": ["value.txt"]}}


@contextmanager
def laboratory(files=2):
    with tempfile.TemporaryDirectory() as scratch, closing(Lab(Path(scratch))) as lab:
        lab.write({f"d{n // 20}/f{n}.txt": f"line of file {n}\n" * 100 for n in range(files - 2)})
        lab.git("add", "-A")
        lab.git("-c", "gc.auto=0", "commit", "-qm", "files", "--allow-empty")
        yield lab


def pawl_ms(lab, iterations, accept="proven"):
    """From the start of one kept iteration to the start of the next, so that nothing between them is left out."""
    lab.experiment(
        ALWAYS_BETTER, n=iterations + 1, **INSTANT | {"objective": INSTANT["objective"] | {"accept": accept}}
    )
    records = lab.run("--fresh")[-iterations - 1 :]
    assert {record["outcome"] for record in records} == {"merged"}
    starts = [datetime.fromisoformat(record["started_at"]) for record in records]
    return [(later - earlier).total_seconds() * 1000 for earlier, later in pairwise(starts)]


def timed_ms(recipe, times):
    spans = []
    for _ in range(times):
        started = time.perf_counter()
        recipe()
        spans.append((time.perf_counter() - started) * 1000)
    return spans


def beside_git(files, rounds, iterations, limit, accept="proven"):
    """The three take turns, so that a slow spell of the machine falls on all of them."""
    with laboratory(files) as lab:
        git, pawl, floor, fresh = GitAlone(lab), [], [], []
        for _ in range(rounds):
            floor += timed_ms(git.floor, iterations)
            pawl += pawl_ms(lab, iterations, accept)
            fresh += timed_ms(git.fresh, 2)
    pawl, floor, fresh = map(median, (pawl, floor, fresh))
    words = (
        f"{files:,} files: Pawl {pawl:.0f} ms, git's floor {floor:.0f} ms, a fresh worktree {fresh:.0f} ms; Pawl/floor"
    )
    return words, pawl / floor, limit


def small_repository():
    return beside_git(10, rounds=8, iterations=15, limit=3)


def small_repository_on_one_sample():
    """Like git's floor, and unlike the default, it doesn't score a winner a second time."""
    return beside_git(10, rounds=8, iterations=15, limit=3, accept="better")


def large_repository():
    return beside_git(20_000, rounds=4, iterations=8, limit=1.1)


def long_history():
    """The limit allows for the noise between two runs that do the same work."""
    with laboratory(10) as young, laboratory(10) as old:
        pawl_ms(old, 1)
        record = old.records()[-1] | {"outcome": "discarded", "commit": None}
        with (old.folder / "iterations.jsonl").open("a") as journal, (old.folder / "events.jsonl").open("a") as events:
            for number in range(3, 10_001):
                (old.folder / f"iter-{number:04}").mkdir()
                journal.write(json.dumps(record | {"iter": number}) + "\n")
                events.writelines(
                    json.dumps({"seq": number * 14 + n, "ts": record["ended_at"]}) + "\n" for n in range(14)
                )
        before, after = [], []
        for _ in range(8):
            before += pawl_ms(young, 15)
            after += pawl_ms(old, 15)
    before, after = median(before), median(after)
    return f"{after:.0f} ms after 10,000 records, {before:.0f} ms at first; after/first", after / before, 1.1


def memory():
    with laboratory() as lab:
        peak = f"grep VmHWM /proc/$(cat {lab.folder}/run.lock)/status > $OUT/peak"
        lab.experiment("yes 'a line of output' | head -c 500M; echo 1 > value.txt", teardown={"command": peak})
        assert lab.run()[0]["outcome"] == "merged"
        return "the runner's peak MB while an agent prints 500 MB", int(lab.noted("peak").split()[1]) * 1024 / 1e6, 80
