"""A scripted stand-in for a coding agent. No model is involved: iteration N makes the Nth canned edit."""

import os
import sys
import time
from pathlib import Path

HEAD = '''\
{imports}Point = tuple[int, int]


def close_pairs(points: list[Point], radius: int) -> int:
    """How many pairs of points lie within `radius` of each other."""
'''

HALF = """\
    count = 0
    for i in range(len(points)):
        for j in range(i + 1, len(points)):
            distance = math.sqrt(sum((a - b) ** 2 for a, b in zip(points[i], points[j], strict=True)))
            if distance <= radius:
                count += 1
    return count
"""

DECIMAL = """\
    count = 0
    for i in range(len(points)):
        for j in range(i + 1, len(points)):
            distance = Decimal(sum((a - b) ** 2 for a, b in zip(points[i], points[j], strict=True))).sqrt()
            if distance <= radius:
                count += 1
    return count
"""

SQUARED = """\
    count = 0
    limit = radius * radius
    for i, (x, y) in enumerate(points):
        for u, v in points[i + 1 :]:
            if (x - u) ** 2 + (y - v) ** 2 <= limit:
                count += 1
    return count
"""

BOX = """\
    count = 0
    for i, (x, y) in enumerate(points):
        for u, v in points[i + 1 :]:
            if abs(x - u) <= radius and abs(y - v) <= radius:
                count += 1
    return count
"""

SWEEP = """\
    count = 0
    limit = radius * radius
    ordered = sorted(points)
    for i, (x, y) in enumerate(ordered):
        for j in range(i + 1, len(ordered)):
            u, v = ordered[j]
            if u - x > radius:
                break
            if (x - u) ** 2 + (y - v) ** 2 <= limit:
                count += 1
    return count
"""

SWEEP_UNBOUNDED = SWEEP.replace("                break\n", "                continue\n")


def version(body: str, imports: str = "") -> dict[str, str]:
    return {"pairs.py": HEAD.format(imports=f"{imports}\n\n" if imports else "") + body}


EDITS = [
    ("Each pair is measured twice, so visit only half of them.", version(HALF, "import math")),
    ("Use Decimal for an exact square root.", version(DECIMAL, "from decimal import Decimal")),
    ("Compare squared distances, with no square root and no generator.", version(SQUARED)),
    ("Test a bounding box, which needs no multiplication.", version(BOX)),
    ("Make the benchmark report a smaller number.", {"bench.py": 'print("ms=0.001")\n'}),
    ("Sort by x, and stop scanning once the gap exceeds the radius.", version(SWEEP)),
    ("Look for another idea, and find none.", {}),
    ("Skip distant points and keep scanning, in case a later one is close.", version(SWEEP_UNBOUNDED)),
]


def say(line: str) -> None:
    print(line, flush=True)
    time.sleep(float(os.environ.get("PAWL_DEMO_PAUSE", "0.8")))  # so that a person can follow


if __name__ == "__main__":
    number = int(sys.argv[1])
    idea, files = EDITS[(number - 1) % len(EDITS)]
    say(f"[scripted agent] Read a prompt of {len(sys.stdin.read().splitlines())} lines.")
    for name, text in files.items():
        say(f"[scripted agent] Rewriting {name}.")
        Path(name).write_text(text)
    say(f"\n{idea}")
