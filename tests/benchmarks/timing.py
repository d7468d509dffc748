"""The whole runner against a real clock: edits that change only a comment, then a real speed-up."""

import sys

from tests.benchmarks.overhead import laboratory
from tests.support.noisy import adding_parts

_BENCH = """\
import time
from work import total

started = time.perf_counter()
assert total(200_000) == 19_999_900_000
print(1000 * (time.perf_counter() - started))
"""
_WORK = "def total(n):\n    found = 0\n    for each in range(n):\n        found += each\n    return found\n"
_COMMENTS = 100


def real_timing():
    with laboratory() as lab:
        lab.commit({"bench.py": _BENCH, "work.py": _WORK})
        faster = "echo 'def total(n): return sum(range(n))' > work.py"
        agent = adding_parts(*['echo "# $turn" >> work.py'] * _COMMENTS, faster)
        lab.experiment(agent, n=_COMMENTS + 1, objective={"command": f"{sys.executable} -S bench.py"})
        records = lab.run()
        *comments, real = (record for record in records if "includes" not in record)
        idle = [record for record in records if record is not real]
        kept = sum(len(record.get("includes", [1])) for record in idle if record["outcome"] == "merged")
        runs = sum(2 * len(record["samples"]) for record in idle) / _COMMENTS
        noise = comments[-1]["evidence"]["noise"] / lab.state()["baseline_score"]
        words = (
            f"noise {noise:.0%}; {kept} of {_COMMENTS} comment-only edits kept, at {runs:.1f} runs each; "
            f"the speed-up {real['outcome']} after {2 * len(real['samples'])} runs; wrong decisions"
        )
        return words, kept + (real["outcome"] != "merged"), 0
