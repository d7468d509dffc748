"""Scripted stand-ins for a mission's worker and auditor. No model is involved: each card has canned edits."""

import json
import os
import sys
from pathlib import Path

from scripted_agent import HALF, SQUARED, SWEEP, say, version

CARD, LANE, ATTEMPT = (os.environ[f"PAWL_{name}"] for name in ("CARD", "LANE", "ATTEMPT"))
READER = '''\
from pathlib import Path


def read_points(path: str) -> list[tuple[int, int]]:
    """One `x,y` a line."""
    lines = Path(path).read_text().splitlines()
    return [(int(x), int(y)) for x, y in (line.split(",") for line in lines{guard})]
'''
COMMAND = """\
import sys

from pairs import close_pairs
from points import read_points

print(close_pairs(read_points(sys.argv[1]), int(sys.argv[2])))
"""
EDITS = {
    ("reader", ""): (
        "Add read_points" + (", and skip blank lines." if ATTEMPT != "1" else "."),
        {"points.py": READER.format(guard=" if line.strip()" if ATTEMPT != "1" else "")},
    ),
    ("command", "code"): ("Add the command.", {"count.py": COMMAND}),
    ("command", "docs"): ("Say how to use it.", {"README.md": "# Close pairs\n\n    python count.py FILE RADIUS\n"}),
    ("faster", "1"): ("Visit each pair once.", version(HALF, "import math")),
    ("faster", "2"): ("Sort by x, and stop scanning early.", version(SWEEP)),
    ("faster", "3"): ("Compare squared distances.", version(SQUARED)),
}
FOLLOW_UP = {
    "title": "Add a sample file of points",
    "context": "The README's command has nothing to run on.",
    "suggested_size": "small",
    "suggested_risk": "low",
}


def work() -> dict[str, object]:
    summary, files = EDITS.get((CARD, LANE), ("Add sample points.", {f"{CARD}.csv": "0,0\n3,4\n90,90\n"}))
    for name, text in files.items():
        say(f"[scripted worker] Writing {name}.")
        Path(name).write_text(text)
    return {"result": "phase_complete", "summary": summary, "follow_ups": [FOLLOW_UP] if LANE == "docs" else []}


def audit() -> dict[str, object]:
    say("[scripted auditor] Checking the change against the card.")
    if CARD == "reader" and "strip()" not in Path("points.py").read_text():
        return {"verdict": "RETRY", "feedback": "A blank line in the file makes read_points crash."}
    return {"verdict": "DONE", "feedback": "It meets the card.", "winner": "2"}


if __name__ == "__main__":
    say(f"[scripted] Read a prompt of {len(sys.stdin.read().splitlines())} lines.")
    result = work() if os.environ["PAWL_PHASE"] == "build" else audit()
    Path(os.environ["PAWL_RESULT_FILE"]).write_text(json.dumps(result))
