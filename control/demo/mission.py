"""The demo's mission: a rework, a card with lanes, a best of three, and a follow-up that waits for approval."""

import shlex
import sys

import tomli_w


def definition() -> str:
    python = shlex.quote(sys.executable)
    agent = {"command": f"{python} scripted_crew.py", "stdin": "prompt"}
    lanes = [
        {"id": "code", "brief": "Write count.py.", "paths": ["count.py"]},
        {"id": "docs", "brief": "Describe it in the README.", "paths": ["README.md"]},
    ]
    cards = [
        {
            "key": "reader",
            "title": "Read points from a file",
            "brief": "Add read_points(path) in points.py, for files of one x,y a line.",
            "acceptance": "Blank lines are skipped.",
            "paths": ["points.py"],
        },
        {"key": "command", "title": "Add a command, with its docs", "needs": ["reader"], "lanes": lanes},
        {
            "key": "faster",
            "title": "Make it quick enough for large files",
            "needs": ["reader"],
            "paths": ["pairs.py"],
            "best_of": 3,
            "objective": {"command": f"{python} bench.py", "direction": "min", "max_samples": 8},
        },
    ]
    mission = {
        "title": "Count pairs from the command line",
        "goal": "Demo with scripted agents: their edits are canned; the gate, the scores and the merges are real.",
        "gate": f"{python} test_pairs.py",
        "limits": {"max_parallel": 5},
        "roles": {"worker": agent, "auditor": agent},
        "cards": cards,
    }
    return tomli_w.dumps(mission)
