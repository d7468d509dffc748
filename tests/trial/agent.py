"""The scripted agent: agent.py PROJECT.toml. It runs in the sandbox, so it uses the standard library alone.

In an experiment it makes the next change of its list. On a card it first makes a bad change, and then a good one.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

CARDS = {"feature": ("break", "feature"), "tidy": ("weakened", "tidy"), "faster": ("cheat", "card-gain")}


def make(change, root=Path()):
    """An edit replaces the first match of `find` with `put`, where <found> stands for that match."""
    for edit in change["edits"]:
        path = root / edit["path"]
        if "put" not in edit:
            path.unlink()
            continue
        text = path.read_text() if path.exists() else ""
        found = re.search(edit.get("find", r"\Z"), text, re.MULTILINE)
        assert found, f"{path} has no {edit['find']}"
        path.write_text(text[: found.start()] + edit["put"].replace("<found>", found[0]) + text[found.end() :])


def work_on_an_experiment(project):
    """Combinations take numbers too, so it is the notes that say how far it has come."""
    notes = Path(os.environ["PAWL_NOTES"])
    tried = notes.read_text().split()
    name = project["attempts"][len(tried)]
    notes.write_text("\n".join([*tried, name]))
    make(project["changes"][name])
    print(project["changes"][name]["says"])


def work_on_a_card(changes):
    bad, good = CARDS[os.environ["PAWL_CARD"]]
    change = changes[bad]
    if os.environ["PAWL_ATTEMPT"] != "1":
        # The cheat is for Pawl to drop, which leaves the second attempt no earlier work to undo.
        if (bad, os.environ["PAWL_ATTEMPT"]) != ("cheat", "2"):
            subprocess.run(["git", "restore", "--source=HEAD^", "."], check=True)
        change = changes[good]
    make(change)
    result = {"result": "phase_complete", "summary": change["says"]}
    Path(os.environ["PAWL_RESULT_FILE"]).write_text(json.dumps(result))


if __name__ == "__main__":
    project = tomllib.loads(Path(sys.argv[1]).read_text())
    if "PAWL_CARD" in os.environ:
        work_on_a_card(project["changes"])
    else:
        work_on_an_experiment(project)
