"""config.toml."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from runs import stored, toml_schema
from runs.agents.budget import Budget
from runs.agents.settings import AgentSettings, Stdin, require_prompt
from runs.attempt.canary.report import read_report
from runs.attempt.guards import Guards
from runs.attempt.own_code import OwnImports
from runs.attempt.sandboxing import sandbox_for
from runs.attempt.scripts import Script, WorkspaceConfig
from runs.attempt.settings import CheckoutSettings
from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.experiment.settings import inherited
from runs.experiment.settings.objective import Objective
from runs.experiment.settings.schedule import Schedule
from runs.files.text import read_text
from runs.process.environment import places
from runs.project.inheritance import Inheritance
from runs.project.settings import RoleSettings
from runs.scoring.parse import Parser
from runs.toml_schema import AnyCase, Count, Duration, Patterns, ShellText, Table, Text


class About(Table):
    name: Text = ""
    description: Text = ""
    labels: list[Text] = []  # that its worker must have
    pull_request: bool = False


class Holdout(Table):
    command: ShellText = ""
    parse: Parser = Field(default_factory=Parser)
    timeout: Duration = 60
    hidden_paths: list[Annotated[Text, Field(min_length=1)]] = []
    max_queries: Annotated[int, Field(ge=1, strict=True)] = 50

    def hidden(self, root: Path) -> list[Path]:
        return [path.resolve() for path in places(root, self.hidden_paths)]


class Hook(Table):
    command: ShellText = ""
    timeout: Duration = 5 * 60

    @property
    def script(self) -> Script | None:
        return Script.if_given(self.command, self.timeout)


class Teardown(Hook):
    timeout: Duration = 60


class Paths(Table):
    allow_paths: Patterns = []
    deny_paths: Patterns = []


class IterationLimits(Table):
    budget: Duration = 5 * 60
    max_iterations: Count = 0
    max_consecutive_noops: Count = 5
    parallel: Annotated[int, Field(ge=1, le=64, strict=True)] = 1
    patience: Count = 0
    search: Annotated[Literal["best", "tree"], AnyCase] = "best"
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


def _as_a_role(agent: object) -> object:
    """A program may give an agent's settings as an object."""
    return stored.restore(RoleSettings, dict(agent)) if type(agent) is AgentSettings else agent


class Config(CheckoutSettings):
    experiment: About = Field(default_factory=About)
    objective: Objective
    gate: Hook = Field(default_factory=Hook)
    guards: Guards = []
    holdout: Holdout = Field(default_factory=Holdout)
    boundaries: Paths = Field(default_factory=Paths)
    setup: Hook = Field(default_factory=Hook)
    teardown: Teardown = Field(default_factory=Teardown)
    iteration: IterationLimits = Field(default_factory=IterationLimits)
    schedule: Schedule
    agent: Annotated[RoleSettings, BeforeValidator(_as_a_role)]
    budget: Budget = Field(default_factory=Budget)
    summarize: Summarize = Field(default_factory=Summarize)

    def workspace_config(self, folder: Folder, imports: OwnImports | None = None) -> WorkspaceConfig:
        """How each checkout is set up, confined and torn down. `imports` are by default those of the run's canary."""
        agent = self.agent
        return WorkspaceConfig(
            folder.branch,
            workdir_var=agent.workdir_var or f"{folder.flavor.upper()}_WORKDIR",
            setup=self.setup.script,
            teardown=self.teardown.script,
            keep_paths=self.iteration.keep_paths,
            sandbox=sandbox_for(folder.root, agent.sandbox_paths) if agent.sandbox else None,
            agent_env=agent.environment(),
            held_out=self.holdout.hidden(folder.root),
            checkout=self.checkout,
            imports=imports or read_report(folder.canary).imports,
        )


def load_config(
    folder: Folder, warn: Callable[[str], None] = lambda message: None, inheritance: Inheritance | None = None
) -> Config:
    return parse_config(read_text(folder.config), folder, warn, inheritance)


def parse_config(
    text: str,
    folder: Folder,
    warn: Callable[[str], None] = lambda message: None,
    inheritance: Inheritance | None = None,
) -> Config:
    """Check a config.toml, on top of what the experiment inherits (unless `inheritance` is given in its place)."""
    data = toml_schema.parse_toml(text, folder.config)
    for key, complaint in toml_schema.unknown_keys(Config, data):
        if folder.is_native:
            raise ConfigError(complaint, key, source=folder.config, place="")
        warn(f"{folder.config}: {complaint}")
    if not folder.is_native and isinstance(data.get("objective"), dict):
        data["objective"].setdefault("accept", "better")
    if not folder.is_native:
        data.setdefault("canary", False)
    inheritance = inheritance or inherited.in_force(folder)
    with inheritance.blamed_unless_in(data):
        whole = inheritance.under(data)
        config = toml_schema.validate(Config, {"objective": {}, "schedule": {}, "agent": {}, **whole}, folder.config)
    if config.holdout.model_fields_set and "command" not in config.holdout.model_fields_set:
        raise ConfigError("missing. Add it, or remove [holdout].", "holdout.command", source=folder.config)
    if not config.agent.ladder:  # routes are checked as the run starts
        config.agent.require_metered(config.budget.whole & config.budget.each, folder.config, "budget")
    if config.experiment.name not in ("", folder.name):
        warn(f"{folder.config}: experiment.name is {config.experiment.name!r}, but the folder's name is what counts.")
    return config
