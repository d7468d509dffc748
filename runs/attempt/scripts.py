"""What a workspace is given: the commands to run, and how to get its checkout ready."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runs.attempt.own_code import OwnImports
from runs.attempt.settings import CheckoutSettings
from runs.process.sandbox import Sandbox
from runs.process.shell import StopPolicy


@dataclass(frozen=True)
class Script:
    """A shell command, with its time limit in seconds."""

    command: str
    timeout: float
    variables: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def if_given(cls, command: str, timeout: float) -> "Script | None":
        return cls(command, timeout) if command else None


@dataclass(frozen=True)
class WorkspaceConfig:
    """How to get a checkout ready, and how to put it away."""

    branch: str
    workdir_var: str
    setup: Script | None = None
    teardown: Script | None = None
    keep_paths: Sequence[str] = ()
    sandbox: Sandbox | None = None
    agent_env: Mapping[str, str] = field(default_factory=dict)  # its secrets are redacted from every command's output
    held_out: Sequence[Path] = ()  # the sandbox hides these from all but a held-out scorer
    confines_agent: bool = True  # False where the sandbox is for setup, the checks and teardown alone
    checkout: CheckoutSettings = field(default_factory=CheckoutSettings)
    imports: OwnImports = field(default_factory=OwnImports)


@dataclass(frozen=True)
class PromptedCommand:
    """A command that is given a prompt."""

    script: Script
    prompt: str
    on_stdin: bool
    number: int
    env: Mapping[str, str]
    files: Mapping[str, str] = field(default_factory=dict)  # for the exchange folder
    homes: Sequence[Path] = ()
    stop_policy: StopPolicy = field(default_factory=StopPolicy)
