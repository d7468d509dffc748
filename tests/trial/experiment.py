"""A newcomer's first experiment, from `pawl init` to a merged pull request."""

import difflib
import json
import re
import threading
import time
from dataclasses import dataclass
from datetime import datetime

import tomli_w

from tests.support.lab import wait_for
from tests.trial import agent

BAD = ("break", "weakened", "cheat")
_FILES = (".pawl/project.toml", ".pawl/faster/config.toml", ".pawl/faster/program.md")


@dataclass
class Night:
    start: str  # the commit that the run began on
    edited_lines: int
    first_kept_seconds: float
    provable: float  # the smallest gain that `pawl check` said it could prove, as a share
    kept: list[str]  # the changes on the branch, in its order
    records: list[dict]
    receipt: dict


def run_an_experiment(team):
    began = time.time()
    edited_lines = _set_up(team)
    start = team.git("rev-parse", "HEAD")
    checked = team.pawl("check", "faster").stdout
    colleague = threading.Thread(target=_push_meanwhile, args=[team])
    colleague.start()
    records = team.run()
    colleague.join()

    made = [str(record["iter"]) for record in records if "includes" not in record]
    attempts = dict(zip(made, team.project["attempts"], strict=True))
    numbers = team.git(
        "log", "--reverse", "--format=%(trailers:key=Pawl-Attempt,valueonly)", "main..pawl/faster"
    ).split()
    kept = [attempts[number] for number in numbers]
    first = next(record for record in records if record["outcome"] == "merged")
    team.expect(not set(kept) & set(BAD), f"the experiment kept {kept}")
    team.expect(team.holds_exactly("pawl/faster", start, kept), f"the branch is not just {kept}")

    team.pawl("update", "faster")
    receipt = json.loads(team.pawl("report", "faster", "--json").stdout)
    credited = [str(change["iter"]) for change in receipt["kept"]]
    team.expect(credited == numbers, f"the receipt credits {credited}, and the branch has {numbers}")
    team.pawl("deliver", "faster")
    team.merge_the_pull_request()
    team.pawl("watch", "faster")
    seconds = datetime.fromisoformat(first["ended_at"]).timestamp() - began
    return Night(start, edited_lines, seconds, _provable(checked), kept, records, receipt)


def _set_up(team):
    """Do what the README says. Returns how many lines had to be edited."""
    team.pawl("init", "faster")
    before = _lines(team)
    config = _FILES[1]
    edits = [
        *team.project.get("project_file", {}).get("edits", []),
        {"path": config, "find": r"^max_iterations = \d+", "put": f"max_iterations = {len(team.project['attempts'])}"},
        {
            "path": config,
            "find": r'^(# )?command = "bash agent.sh.*',
            "put": f'command = "{team.agent} < {{prompt_file}}"',
        },
        {"path": _FILES[2], "find": r"^Say what.*", "put": "Make the benchmark faster. The output must stay the same."},
    ]
    for key, value in team.project["objective"].items():
        edits.append({"path": config, "find": f"^{key} = .*", "put": f"{key} = {_inline(value)}"})
    agent.make({"edits": edits}, team.repo)
    team.git("add", "--all")
    team.git("commit", "-qm", "Set Pawl up")
    team.git("push", "-q", "origin", "main")
    return sum(line.startswith("+ ") for line in difflib.ndiff(before, _lines(team)))


def _lines(team):
    paths = [team.repo / path for path in (*_FILES, ".gitignore")]
    return [line for path in paths if path.exists() for line in path.read_text().splitlines()]


def _inline(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(tomli_w.dumps({key: each}).strip() for key, each in value.items()) + " }"
    return json.dumps(value)


def _push_meanwhile(team):
    wait_for((team.folder / "state.json").exists)
    team.colleague_pushes("note-1")


def _provable(checked):
    return float(re.search(r"([\d.]+)%", checked.partition("provable gain")[2])[1]) / 100
