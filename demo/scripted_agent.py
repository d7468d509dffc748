"""A scripted stand-in for a coding agent. No model is involved: it makes the next of its canned edits."""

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


def cleaning(old: str, new: str) -> dict[str, str]:
    return {"cleaning.py": Path("cleaning.py").read_text().replace(old, new)}


IDEAS = {
    "Each pair is measured twice, so visit only half of them.": version(HALF, "import math"),
    "Test a bounding box, which needs no multiplication.": version(BOX),
    "Make the benchmark report a smaller number.": {"bench.py": 'print("1 lines")\n'},
    "Sort by x, and stop scanning once the gap exceeds the radius.": version(SWEEP),
    "Test for a missing value in one step.": cleaning(
        "missing = None in point\n    return not missing", "return None not in point"
    ),
    "Round a point without unpacking it.": cleaning(
        "x, y = point\n    return round(x), round(y)", "return round(point[0]), round(point[1])"
    ),
    "Keep each rounded point at once.": cleaning(
        "whole = rounded(point)\n            kept.append(whole)", "kept.append(rounded(point))"
    ),
    "Skip distant points and keep scanning, in case a later one is close.": version(SWEEP_UNBOUNDED),
}


def say(line: str) -> None:
    print(line, flush=True)
    time.sleep(float(os.environ.get("PAWL_DEMO_PAUSE", "0.8")))  # so that a person can follow


def take_the_next_idea() -> str:
    """The notes are carried from one attempt to the next, so they say what has been tried."""
    notes = Path(os.environ["PAWL_NOTES"])
    tried = notes.read_text()
    idea = next((idea for idea in IDEAS if idea not in tried), "Look for another idea, and find none.")
    notes.write_text(f"{tried}- {idea}\n")
    return idea


if __name__ == "__main__":
    idea = take_the_next_idea()
    say(f"[scripted agent] Read a prompt of {len(sys.stdin.read().splitlines())} lines.")
    for name, text in IDEAS.get(idea, {}).items():
        say(f"[scripted agent] Rewriting {name}.")
        Path(name).write_text(text)
    say(f"\n{idea}")
