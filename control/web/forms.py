"""Forms. The runner's own config rules validate an experiment, so a form and a file can't disagree."""

from itertools import count
from pathlib import Path
from typing import Any, get_args

import tomli_w
from django import forms
from django.utils.text import slugify

from control.models import Project
from control.web.fields import SwitchField, agent_choices, code, command_keys, lines
from control.web.inheriting import InheritingForm
from runs.errors import PawlError, explain
from runs.experiment.records.folder import Folder
from runs.git.repository import Repository
from runs.home import FLAVORS
from runs.scoring.parse import Parser

_PARSE_KINDS = {
    "float": "All of its output",
    "regex": "A regex's group",
    "jq": "In JSON",
    "time": "The time it takes",
    "memory": "Its peak memory",
    "instructions": "The instructions it executes",
    "metric": "In a line METRIC name=value",
    "go": "From go test -bench",
    "vitest": "From vitest bench",
}
_KEY_OF_PARSE_WITH = {"regex": "pattern", "jq": "path"}


def _parse_kinds() -> list[tuple[str, str]]:
    return [(kind, _PARSE_KINDS.get(kind, f"From {kind}")) for kind in get_args(Parser.model_fields["kind"].annotation)]


class ProjectForm(forms.Form):
    path = code("Path", "A git repository on the machine that serves Pawl.", "/home/you/project")


class ExperimentForm(InheritingForm):
    # The config key that each field fills.
    KEYS = {
        "description": "experiment.description",
        "scorer": "objective.command",
        "direction": "objective.direction",
        "timeout": "objective.timeout",
        "unit": "objective.unit",
        "accept": "objective.accept",
        "min_gain": "objective.min_gain",
        "measure_time": "objective.measure_time",
        "quick": "objective.quick.command",
        "search": "iteration.search",
        "target": "objective.target",
        "holdout": "holdout.command",
        "hidden_paths": "holdout.hidden_paths",
        "parallel": "iteration.parallel",
        "patience": "iteration.patience",
        "gate": "gate.command",
        "setup": "setup.command",
        "allow_paths": "boundaries.allow_paths",
        "deny_paths": "boundaries.deny_paths",
        "budget": "iteration.budget",
        "max_iterations": "iteration.max_iterations",
        "total_budget": "schedule.total_budget",
        "agent": "agent.command",
        "preset": "agent.preset",
        "model": "agent.model",
        "sandbox": "agent.sandbox",
        "usd": "budget.usd",
        "tokens": "budget.tokens",
    }
    FIELDS = {key: field for field, key in KEYS.items()} | {
        "name": "name",
        "objective.parse": "parse_with",
        "objective.parse.name": "parse_name",
        "objective.parse.file": "parse_file",
    }
    INHERITS = {
        "gate": "gate",
        "setup": "setup",
        "deny_paths": "test_paths",
        "preset": "roles.worker.preset",
        "model": "roles.worker.model",
        "agent": "roles.worker.command",
        "sandbox": "roles.worker.sandbox",
    }
    # The form's own defaults. A config has none for these keys, or would run without end.
    ALWAYS_WRITTEN = ("direction", "max_iterations", "total_budget")
    SECTIONS = {
        "Goal": ["project", "program"],
        "Score": ["scorer", "parse_kind", "direction", "parse_with", "parse_name"],
        "About": ["name", "description"],
        "Evidence": ["gate", "setup", "parse_file", "unit", "timeout"],
        "Proof": ["accept", "min_gain", "holdout", "hidden_paths"],
        "Search": ["search", "measure_time", "quick"],
        "Agent": ["preset", "model", "agent", "sandbox", "allow_paths", "deny_paths"],
        "Limits": ["budget", "max_iterations", "total_budget", "parallel", "patience", "target", "usd", "tokens"],
    }
    ASKED = 2
    WORKER = ("preset", "agent")

    name = code("Name", "Kept changes go to the branch pawl/NAME.", "made from the goal", required=False)
    description = forms.CharField(required=False)
    program = forms.CharField(
        label="Goal",
        help_text="What should get better, and what must stay the same. This opens every prompt.",
        widget=forms.Textarea({"rows": 4}),
    )
    scorer = code("Scorer", "It runs in a clean checkout of committed files.", "python3 bench.py")
    direction = forms.ChoiceField(
        label="Better is", choices=[("min", "Lower"), ("max", "Higher")], initial="min", required=False
    )
    timeout = code("Scorer's time limit", initial="60s", required=False)
    parse_kind = forms.ChoiceField(label="The score is", choices=_parse_kinds, required=False)
    parse_with = code("Regex or JSON path", example=r"ms=(\S+)  or  .results.mean", required=False)
    parse_name = code("Benchmark or metric", "Its name, if the scorer reports several.", "test_parse", required=False)
    parse_file = code("Score's file", "Is read in place of the scorer's output.", "bench.json", required=False)
    unit = code("Unit", "Labels the scores.", "ms", required=False)
    gate = code("Gate", "Must pass before a change is scored.", "pytest -q", required=False)
    setup = code("Setup", "Runs first in each checkout.", "npm ci", required=False)
    accept = forms.ChoiceField(
        label="Keep a change",
        choices=[("proven", "When its gain is proven"), ("better", "When it scores better once")],
        initial="proven",
        required=False,
    )
    min_gain = code("Smallest gain to keep", "In the score's unit, or a share of the best.", "2%", required=False)
    holdout = code(
        "Held-out scorer",
        "Must not get worse. It is read like the scorer; the agent learns only pass or fail.",
        "python3 bench.py /data/held-out",
        required=False,
    )
    hidden_paths = lines("Hide from the agent", "One path a line, not in git. Needs the sandbox.", "/data/held-out")
    search = forms.ChoiceField(
        label="Start attempts from",
        choices=[("best", "The best so far"), ("tree", "The best, or a promising attempt")],
        initial="best",
        required=False,
    )
    measure_time = code(
        "Time to measure", "At most, for one comparison. Empty follows the agent's time.", "10m", required=False
    )
    quick = code(
        "Quick scorer",
        "A cheap one that may drop a change early, and never keeps one. It is read like the scorer.",
        "python3 bench.py --small",
        required=False,
    )
    preset = forms.ChoiceField(label="Program", choices=agent_choices, required=False)
    model = code("Model", "Empty means the program's own default.", required=False)
    sandbox = SwitchField(help_text="Lets every command write only its checkout and the agent's own folders.")
    agent = code(
        "Or a command",
        "Edits the files in its current folder. The prompt is at {prompt_file}, or on stdin if you leave that out.",
        "bash agent.sh {prompt_file}",
        required=False,
    )
    allow_paths = lines("May change only", "One pattern a line. Empty means anything.", "src")
    deny_paths = lines("Must not change", "Files that the scorer or the gate names are protected anyway.", "tests")
    budget = code("Agent's time per attempt", initial="5m", required=False)
    max_iterations = forms.IntegerField(
        label="Attempts", help_text="0 means no limit.", min_value=0, initial=20, required=False
    )
    total_budget = code("Total time", initial="2h", required=False)
    parallel = forms.IntegerField(label="Agents at once", min_value=1, initial=1, required=False)
    patience = forms.IntegerField(label="Patience", help_text="Attempts with no gain.", min_value=0, required=False)
    target = forms.FloatField(label="Target score", help_text="Reaching it ends the run.", required=False)
    usd = forms.FloatField(label="Dollars at most", required=False)
    tokens = forms.IntegerField(label="Tokens at most", required=False)

    def clean_parse_with(self) -> str:
        given: str = self.cleaned_data["parse_with"]
        if bool(given) == (self.data.get("parse_kind") not in _KEY_OF_PARSE_WITH):
            raise forms.ValidationError("Give this when the score is a regex's group or in JSON, and only then.")
        return given

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if not self.errors and not data["name"]:
            data["name"] = _free_name(data["project"], data["program"])
        elif data.get("name") and "project" in data and _has_folder(Path(data["project"].path), data["name"]):
            self.add_error("name", "This repository has an experiment of this name already. Choose another.")
        if data.get("hidden_paths") and not data.get("holdout"):
            self.add_error("holdout", "Paths are hidden for a held-out scorer. Give one, or hide no path.")
        if not data.get("parse_with"):  # that field is then out of sight
            self.FIELDS = self.FIELDS | {"objective.parse": "parse_kind"}
        return data

    def config(self) -> str:
        """The config.toml, with only the keys that the person has changed or that it can't do without."""
        data = self.cleaned_data
        given = self.given(self.KEYS)
        values = {name: self.fields[name].initial for name in self.ALWAYS_WRITTEN}
        values |= {name: value for name, value in given.items() if value not in (self.fields[name].initial, [])}
        tests = self.inherited.get("test_paths")
        if tests and "deny_paths" not in values:  # as `pawl init` writes it
            values["deny_paths"] = tests
        tables: dict[str, dict[str, Any]] = {"experiment": {"name": data["name"]}}
        for field, key in self.KEYS.items():
            if field in values:
                *outer, name = key.split(".")
                table: dict[str, Any] = tables
                for part in outer:
                    table = table.setdefault(part, {})
                table[name] = values[field]
        parse = self._parse_keys()
        if parse:
            tables["objective"]["parse"] = parse
            if data["quick"]:
                tables["objective"]["quick"]["parse"] = parse
        if data["holdout"]:
            tables["holdout"] |= {
                key: value for key, value in tables["objective"].items() if key in ("parse", "timeout")
            }
        if data["agent"]:
            tables["agent"] |= command_keys(data["agent"])
        return tomli_w.dumps(tables)

    def _parse_keys(self) -> dict[str, str]:
        data = self.cleaned_data
        kind = data["parse_kind"]
        keys = {"kind": "" if kind == "float" else kind, "name": data["parse_name"], "file": data["parse_file"]}
        if data["parse_with"]:
            keys[_KEY_OF_PARSE_WITH[kind]] = data["parse_with"]
        return {key: value for key, value in keys.items() if value}


def _free_name(project: Project, goal: str) -> str:
    """The goal's first words, with a number if an experiment or a branch has that name."""
    words = slugify(goal.partition("\n")[0]).split("-")[:5]
    stem = "-".join(words)[:40].strip("-_") or "experiment"
    if words[0] == "mission":  # such branches are kept for missions
        stem = f"experiment-{stem}"
    root = Path(project.path)
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not _is_taken(root, name))


def _has_folder(root: Path, name: str) -> bool:
    return any(folder.name == name for folder in Folder.all_in(root))


def _is_taken(root: Path, name: str) -> bool:
    if any(Folder(root, name, flavor).path.exists() for flavor in FLAVORS):
        return True
    try:
        return Repository(root).tip(Folder(root, name).branch) is not None
    except (PawlError, OSError) as error:
        raise forms.ValidationError(explain(error)) from None
