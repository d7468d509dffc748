"""The settings of an agent."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from runs.settings import AnyCase, ShellText, Table, Text, VariableName

Stdin = Annotated[Literal["none", "prompt"], AnyCase]


def require_prompt(command: str, stdin: str) -> None:
    if stdin == "none" and "{prompt_file}" not in command:
        raise ValueError('the command would never see the prompt. Put {prompt_file} in it, or set stdin = "prompt"')


class AgentSettings(Table):
    command: Annotated[ShellText, Field(min_length=1)]
    stdin: Stdin = "none"
    workdir_var: VariableName | None = None
    env: dict[VariableName, Text] = {}

    @model_validator(mode="after")
    def _sees_the_prompt(self) -> Self:
        require_prompt(self.command, self.stdin)
        return self
