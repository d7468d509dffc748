"""Forms. The runner's own config rules validate an experiment, so a form and a file can't disagree."""

from typing import Any

import tomli_w
from django import forms

from control.models import Project
from control.web.fields import SectionedForm, agent_choices, code, command_keys, lines
from runs.process.sandbox import unavailable_reason


class ProjectForm(forms.Form):
    path = code("Path", "A git repository on the machine that serves Pawl.", "/home/you/project")


class ExperimentForm(SectionedForm):
    # The config key that each field fills.
    KEYS = {
        "description": "experiment.description",
        "scorer": "objective.command",
        "direction": "objective.direction",
        "timeout": "objective.timeout",
        "accept": "objective.accept",
        "min_gain": "objective.min_gain",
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
        "agent": "agent",
        "budget": "usd",
    }
    SECTIONS = {
        "Goal": ["project", "name", "description", "program"],
        "Evidence": ["scorer", "direction", "timeout", "parse_kind", "parse_with", "gate", "setup"],
        "Proof": ["accept", "min_gain", "holdout", "hidden_paths"],
        "Agent": ["preset", "model", "agent", "sandbox", "allow_paths", "deny_paths"],
        "Limits": ["budget", "max_iterations", "total_budget", "parallel", "patience", "target", "usd", "tokens"],
    }

    project = forms.ModelChoiceField(Project.objects.all(), label="Repository", empty_label=None)
    name = code("Name", "Kept changes go to the branch pawl/NAME.", "faster-parser")
    description = forms.CharField(required=False)
    program = forms.CharField(
        label="Instructions",
        help_text="What should get better, and what must stay the same. This opens every prompt.",
        widget=forms.Textarea({"rows": 4}),
    )
    scorer = code("Scorer", "Prints the score. It runs in a clean checkout of committed files.", "python3 bench.py")
    direction = forms.ChoiceField(label="Better is", choices=[("min", "Lower"), ("max", "Higher")])
    timeout = code("Scorer's time limit", initial="60s")
    parse_kind = forms.ChoiceField(
        label="The score is", choices=[("float", "All of its output"), ("regex", "A regex's group"), ("jq", "In JSON")]
    )
    parse_with = code("Regex or JSON path", example=r"ms=(\S+)  or  .results.mean", required=False)
    gate = code("Gate", "Must pass before a change is scored.", "pytest -q", required=False)
    setup = code("Setup", "Runs first in each checkout.", "npm ci", required=False)
    accept = forms.ChoiceField(
        label="Keep a change",
        choices=[("proven", "When its gain is proven"), ("better", "When it scores better once")],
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
    preset = forms.ChoiceField(label="Program", choices=agent_choices, required=False)
    model = code("Model", "Empty means the program's own default.", required=False)
    sandbox = forms.BooleanField(
        help_text="Lets every command write only its checkout and the agent's own folders.",
        initial=lambda: not unavailable_reason(),
        required=False,
    )
    agent = code(
        "Or a command",
        "Edits the files in its current folder. The prompt is at {prompt_file}, or on stdin if you leave that out.",
        "bash agent.sh {prompt_file}",
        required=False,
    )
    allow_paths = lines("May change only", "One pattern a line. Empty means anything.", "src")
    deny_paths = lines("Must not change", "Files that the scorer or the gate names are protected anyway.", "tests")
    budget = code("Agent's time per attempt", initial="5m")
    max_iterations = forms.IntegerField(label="Attempts", help_text="0 means no limit.", min_value=0, initial=20)
    total_budget = code("Total time", initial="2h")
    parallel = forms.IntegerField(label="Agents at once", min_value=1, initial=1, required=False)
    patience = forms.IntegerField(label="Patience", help_text="Attempts with no gain.", min_value=0, required=False)
    target = forms.FloatField(label="Target score", help_text="Reaching it ends the run.", required=False)
    usd = forms.FloatField(label="Dollars at most", required=False)
    tokens = forms.IntegerField(label="Tokens at most", required=False)

    def clean_parse_with(self) -> str:
        given: str = self.cleaned_data["parse_with"]
        if bool(given) == (self.data.get("parse_kind") == "float"):
            raise forms.ValidationError("Give this when the score is a regex's group or in JSON, and only then.")
        return given

    def config(self) -> str:
        data = self.cleaned_data
        tables: dict[str, dict[str, Any]] = {"experiment": {"name": data["name"]}}
        for field, value in self.given(self.KEYS).items():
            table, name = self.KEYS[field].split(".")
            if value or field != "hidden_paths":
                tables.setdefault(table, {})[name] = value
        tables["objective"]["parse"] = {"kind": data["parse_kind"]}
        if data["parse_with"]:
            tables["objective"]["parse"]["path" if data["parse_kind"] == "jq" else "pattern"] = data["parse_with"]
        if data["holdout"]:
            tables["holdout"] |= {"parse": tables["objective"]["parse"], "timeout": data["timeout"]}
        tables["agent"] |= command_keys(data["agent"])
        return tomli_w.dumps(tables)
