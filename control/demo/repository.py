"""Making the demo's repository from the files in demo/."""

import os
import shlex
import shutil
import sys
from itertools import count
from pathlib import Path

import tomli_w

from control.assets import assets
from runs.agents.programs import PROGRAMS
from runs.experiment.records.folder import Folder
from runs.experiment.settings import scaffold
from runs.files import documents
from runs.git.command import Git
from runs.process import sandbox
from runs.scoring.seeds import SeedFile

_PROGRAM = """\
# Count close pairs faster

Make pairs.py and cleaning.py do less work. Their answers must stay the same, and they must stay pure Python.
"""


def make_repository(parent: Path, preset: str | None = None) -> Path:
    """A new one each time, so that earlier demos keep their results."""
    root = next(path for number in count(1) if not (path := parent / f"close-pairs-{number}").exists())
    left_out = ["__pycache__", "scripted_*"] if preset else ["__pycache__"]
    shutil.copytree(assets("demo"), root, ignore=shutil.ignore_patterns(*left_out))
    git = Git.at(root, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    git("init", "--quiet", "--initial-branch=main")
    git("add", "--all")
    git("commit", "--quiet", "--message=Count the pairs of points that lie close together")
    python = shlex.quote(sys.executable)
    config: dict[str, dict[str, object]] = {
        "experiment": {"description": "Demo with a scripted agent: its edits are canned, the scores are measured."},
        # So few pairs of runs keep the demo short, and leave each small gain too small to be proven alone.
        "objective": {"command": f"{python} bench.py", "direction": "min", "max_samples": 8},
        "gate": {"command": f"{python} test_pairs.py"},
        "iteration": {"budget": "1m", "max_iterations": 8},
        "schedule": {"total_budget": "1h"},
        "agent": {"command": f"{python} scripted_agent.py", "stdin": "prompt"},
        "boundaries": {"allow_paths": ["pairs.py", "cleaning.py"]},
    }
    if preset:
        config["experiment"] = {"description": f"Demo with {PROGRAMS[preset].title}, for 3 attempts on your account."}
        config["agent"] = {"preset": preset, "sandbox": not sandbox.unavailable_reason()}
        config["iteration"] = {"budget": "5m", "max_iterations": 3}
        config["budget"] = {"tokens": 2_000_000}
    folder = Folder(root, "speed")
    scaffold.create(folder, tomli_w.dumps(config), _PROGRAM)
    documents.save(folder.seeds, SeedFile(next=2027))  # so that every demo meets the same noise
    return root
