"""Any shell command. Its output is only text, and its cost is unknown."""

from collections.abc import Mapping
from pathlib import Path

from runs.agents.programs.base import PLAIN, Invocation, Occasion, Program, Reader, Unit


class PlainCommand(Program):
    title = "a plain command"
    reports: tuple[Unit, ...] = ()
    reports_mid_run: tuple[Unit, ...] = ()
    caps_itself = False
    reports_on_sigint = False

    def __init__(self, command: str) -> None:
        self._command = command

    def invocation(
        self, model: str | None, usd: float | None, *, read_only: bool, occasion: Occasion = PLAIN
    ) -> Invocation:
        return Invocation([self._command])

    def homes(self, env: Mapping[str, str]) -> list[Path]:
        return []

    def reader(self, env: Mapping[str, str]) -> Reader:
        return Reader(env)
