"""config.toml."""

import hashlib
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from runs import settings
from runs.agents.budget import Budget
from runs.agents.settings import AgentSettings, Stdin, require_prompt
from runs.errors import ConfigError
from runs.experiment.folder import FLAVORS, Folder
from runs.experiment.schedule import Schedule
from runs.files.text import read_text
from runs.home import pawl_home
from runs.process.sandbox import Sandbox
from runs.scoring.acceptance import Direction
from runs.scoring.parse import Parser
from runs.settings import AnyCase, Count, Duration, Patterns, ShellText, Table, Text
from runs.workspace import Recipe, Script

# Keys that are reserved but do nothing yet, each with the values that ask for what Pawl does anyway.
_NOT_BUILT: dict[str, tuple[object, ...]] = {
    "objective.min_gain": (0,),
    "objective.max_samples": (),
    "objective.target": (),
    "holdout": (),
    "iteration.parallel": (1,),
    "iteration.patience": (),
}


class About(Table):
    name: Text = ""
    description: Text = ""


class Objective(Table):
    command: Annotated[ShellText, Field(min_length=1)]
    direction: Annotated[Direction, AnyCase]
    parse: Parser = Field(default_factory=Parser)
    timeout: Duration = 60
    fail_mode: Annotated[Literal["invalid", "worst", "abort"], AnyCase] = "invalid"
    baseline: bool = True
    accept: Annotated[Literal["better", "proven"], AnyCase] = "better"

    @property
    def fingerprint(self) -> str:
        """Scores compare only while this stays the same."""
        what = (self.command, self.direction, self.parse.kind, self.parse.pattern, self.parse.path)
        return hashlib.sha256("\0".join(what).encode()).hexdigest()


class Hook(Table):
    command: ShellText = ""
    timeout: Duration = 5 * 60

    @property
    def script(self) -> Script | None:
        return Script(self.command, self.timeout) if self.command else None


class Teardown(Hook):
    timeout: Duration = 60


class Paths(Table):
    allow_paths: Patterns = []
    deny_paths: Patterns = []


class Limits(Table):
    budget: Duration = 5 * 60
    max_iterations: Count = 0
    max_consecutive_noops: Count = 5
    keep_worktrees: bool = False
    keep_paths: Patterns = []


class Summarize(Table):
    enabled: bool = True
    command: ShellText = ""
    timeout: Duration = 60
    stdin: Stdin = "prompt"

    @model_validator(mode="after")
    def _sees_the_prompt(self) -> Self:
        if self.enabled and self.command:
            require_prompt(self.command, self.stdin)
        return self


class Config(Table):
    experiment: About = Field(default_factory=About)
    objective: Objective
    gate: Hook = Field(default_factory=Hook)
    boundaries: Paths = Field(default_factory=Paths)
    setup: Hook = Field(default_factory=Hook)
    teardown: Teardown = Field(default_factory=Teardown)
    iteration: Limits = Field(default_factory=Limits)
    schedule: Schedule
    agent: AgentSettings
    budget: Budget = Field(default_factory=Budget)
    summarize: Summarize = Field(default_factory=Summarize)

    def recipe(self, folder: Folder) -> Recipe:
        workdir_var = self.agent.workdir_var or f"{folder.flavor.upper()}_WORKDIR"
        hidden = [pawl_home(), *(folder.root / f".{flavor}" for flavor in FLAVORS)]
        return Recipe(
            folder.branch,
            workdir_var,
            self.setup.script,
            self.teardown.script,
            self.iteration.keep_paths,
            Sandbox(hidden, self.agent.writable(folder.root)) if self.agent.sandbox else None,
            self.agent.environment(),
        )


def load_config(folder: Folder, warn: Callable[[str], None] = lambda message: None) -> Config:
    return parse_config(read_text(folder.config), folder, warn)


def parse_config(text: str, folder: Folder, warn: Callable[[str], None] = lambda message: None) -> Config:
    data = settings.parse_toml(text, folder.config)
    for key, complaint in settings.unknown_keys(Config, data):
        if key in _NOT_BUILT:
            if _at(data, key) not in _NOT_BUILT[key]:
                raise ConfigError(f"{folder.config}: {key} is not supported yet. Remove it.", key)
        elif folder.is_native:
            raise ConfigError(f"{folder.config}: {complaint}", key)
        else:
            warn(f"{folder.config}: {complaint}")
    config = settings.validate(Config, {"objective": {}, "schedule": {}, "agent": {}, **data}, folder.config)
    if config.objective.accept == "proven":
        message = f'{folder.config}: objective.accept = "proven" is not supported yet. Use "better".'
        raise ConfigError(message, "objective.accept")
    config.agent.require_metered(config.budget.whole & config.budget.each, folder.config, "budget")
    if config.experiment.name not in ("", folder.name):
        warn(f"{folder.config}: experiment.name is {config.experiment.name!r}, but the folder's name is what counts.")
    return config


def _at(data: Any, key: str) -> object:
    for part in key.split("."):
        data = data[part]
    return data
