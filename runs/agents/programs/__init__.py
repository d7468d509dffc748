"""One adapter for each agent program."""

from typing import Literal

from runs.agents.programs.base import Program
from runs.agents.programs.claude import Claude
from runs.agents.programs.codex import Codex
from runs.agents.programs.gemini import Gemini
from runs.agents.programs.opencode import Opencode

Preset = Literal["claude", "codex", "gemini", "opencode"]  # each is also the name of its command

PROGRAMS: dict[str, Program] = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "opencode": Opencode()}
