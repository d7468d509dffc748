"""The settings of an agent."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from runs.agents.budget import Caps
from runs.agents.default_prices import default_prices
from runs.agents.programs import PROGRAMS, Preset
from runs.agents.programs.base import Program
from runs.agents.programs.flags import check_flags, flag_value, has_flag
from runs.agents.programs.shell import PlainCommand
from runs.agents.usage import Prices
from runs.errors import ConfigError
from runs.process import environment, sandbox
from runs.toml_schema import AnyCase, Duration, ShellText, Table, Text, VariableName

Stdin = Annotated[Literal["none", "prompt"], AnyCase]
NO_PRICE = "No price is known"
_MODEL_FLAGS = ("--model", "-m")
_STATE_PRICES = "Add prices = { input = ..., output = ... } (dollars a million tokens) to the agent, or cap tokens."


def require_prompt(command: str, stdin: str) -> None:
    if stdin == "none" and "{prompt_file}" not in command:
        raise ValueError('the command would never see the prompt. Put {prompt_file} in it, or set stdin = "prompt"')


def _require_words(args: object) -> object:
    if not (isinstance(args, list) and all(isinstance(word, str) for word in args)):
        raise ValueError('should be a list with each word in quotes, as in ["--max-turns", "50"]')
    return args


class AgentSettings(Table):
    command: ShellText = ""
    preset: Annotated[Preset, AnyCase] | None = None
    model: Annotated[Text, AfterValidator(str.strip), Field(pattern=r"^[^-]")] | None = None
    format: Annotated[Preset, AnyCase] | None = None
    stdin: Stdin = "none"
    workdir_var: VariableName | None = None
    env: dict[VariableName, Text] = {}
    idle_timeout: Duration | None = None
    sandbox: bool = False
    sandbox_paths: list[Annotated[Text, Field(min_length=1)]] = []
    prices: Prices | None = None
    args: Annotated[list[Text], BeforeValidator(_require_words)] = []

    @model_validator(mode="after")
    def _is_one_agent(self) -> Self:
        self.require_one_program()
        return self

    def require_one_program(self) -> None:
        if bool(self.command) == bool(self.preset):
            raise ValueError(f"give exactly one of command and preset ({', '.join(PROGRAMS)})")
        if self.preset and self.format not in (None, self.preset):
            raise ValueError("a preset reads its own output. Remove format")
        if self.command:
            require_prompt(self.command, self.stdin)
        if self.command and self.args:
            raise ValueError("args are further flags for a preset. Write them in the command")
        if self.model and has_flag(self.args, *_MODEL_FLAGS):
            raise ValueError("both model and args name a model. Remove it from args")
        check_flags(self.args, self.program.reserved_flags)

    @property
    def speaks(self) -> str | None:
        """Whose events its output is."""
        return self.preset or self.format

    @property
    def program(self) -> Program:
        return PROGRAMS[self.speaks] if self.speaks else PlainCommand(self.command)

    @property
    def label(self) -> str:
        return self.command or ", ".join(filter(None, (self.program.title, self.model)))

    def environment(self) -> dict[str, str]:
        inherited = environment.inherited()
        return inherited | environment.expand(self.env, inherited)

    def likely_model(self) -> str | None:
        """The model that it will call, as far as can be told before it runs."""
        if not self.preset:
            return self.model
        named = self.model or flag_value(self.args, *_MODEL_FLAGS)
        return self.program.likely_model(named, self.args, self.environment())

    def has_prices(self) -> bool:
        """Whether its tokens can be turned into dollars, by its own prices or by the list prices."""
        return bool(self.prices or ((model := self.likely_model()) and default_prices(model)))

    def writable(self, root: Path) -> list[Path]:
        return environment.places(root, self.sandbox_paths)

    def missing_command(self) -> str | None:
        """The command's first word, if the shell wouldn't know it. Setup may yet install it, so this is no error."""
        first = re.match(r"[\w.-]+(?=\s|$)", self.command)
        lookup = ["bash", "-c", 'type -- "$0"', first[0] if first else "true"]
        return lookup[-1] if subprocess.run(lookup, env=self.environment(), capture_output=True).returncode else None

    def stops_mid_run(self, caps: Caps) -> bool:
        """Whether an attempt can be held to these caps while it runs."""
        live = self.program.reports_mid_run
        if caps.tokens is not None and not live:
            return False
        if caps.usd is None or "usd" in live or (self.preset and self.program.caps_itself):
            return True
        # A program that will give its cost isn't held to list prices meanwhile.
        return bool(live and (self.prices if "usd" in self.program.reports else self.has_prices()))

    def require_metered(self, caps: Caps, source: object, key: str) -> None:
        """Refuse a cap that can't see what this agent spends, and so would count it as nothing."""
        reports = self.program.reports
        if caps != Caps() and not reports:
            raise ConfigError(
                "a plain command reports no usage, so a cap on it could never be kept. "
                "Use a preset, set format to the program that the command runs, or remove the cap.",
                key,
                source=source,
            )
        if caps.usd is not None and "usd" not in reports and not self.has_prices():
            model = self.likely_model()
            unknown = f"no price is known for the model {model!r}" if model else "no model is named"
            raise ConfigError(
                f"{self.program.title} reports tokens but no cost, and {unknown}, so a cap in dollars needs prices. "
                + _STATE_PRICES,
                key,
                source=source,
            )

    def price_doubt(self, caps: Caps) -> str | None:
        """A warning for a dollar cap that rests on the program alone, which says $0 for a model that it can't price."""
        if caps.usd is None or "usd" not in self.program.reports or self.program.caps_itself:
            return None
        model = self.likely_model()
        if model is None or self.has_prices():
            return None
        return (
            f"{NO_PRICE} for the model {model!r}. Unless {self.program.title} has one, its cost will be unknown, "
            f"and the cap in dollars can't be kept. {_STATE_PRICES}"
        )

    def require_runnable(self, root: Path, source: object, key: str) -> None:
        """Refuse what this machine can't do."""
        if self.preset and not shutil.which(self.preset, path=self.environment().get("PATH")):
            message = f"`{self.preset}` is not on the PATH. Install {self.program.title} first."
            raise ConfigError(message, f"{key}.preset", source=source)
        if self.preset and not self.sandbox and (why_not := self.program.obstacle(self.args, self.environment())):
            raise ConfigError(f"{why_not}.", f"{key}.preset", source=source)
        if self.sandbox and (why_not := sandbox.unavailable_reason()):
            raise ConfigError(f"{why_not}, or set sandbox = false.", f"{key}.sandbox", source=source)
        for path in self.writable(root) if self.sandbox else ():
            if not path.exists():
                message = f"{path} doesn't exist. Make it, or remove it from the list."
                raise ConfigError(message, f"{key}.sandbox_paths", source=source)


def installed() -> dict[str, str | None]:
    """Where each preset's program is. None of them is run."""
    return {preset: shutil.which(preset) for preset in PROGRAMS}
