"""Sending an agent's requests for its model to another address, or saying why that can't be done."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from runs.agents.addresses import claude, codex, gemini, opencode
from runs.agents.addresses.base import Addressing, Diversion, FixedAddressError, StandIn, web_address
from runs.agents.settings import AgentSettings

_VARIABLES = (claude.VARIABLE, codex.VARIABLE, "OPENAI_API_BASE", gemini.VARIABLE)
_ANY = "|".join(_VARIABLES)
_SETS_ITS_OWN = re.compile(rf"\b({_ANY})=(?![\"']?\$\{{?({_ANY})\b)")  # other than from one that Pawl sets
_READ_BY = {"claude": [claude.VARIABLE], "gemini": [gemini.VARIABLE]}
_PROGRAMS: dict[str, Addressing] = {
    "claude": claude.ClaudeAddressing(),
    "codex": codex.CodexAddressing(),
    "gemini": gemini.GeminiAddressing(),
    "opencode": opencode.OpencodeAddressing(),
}


def require_divertible(agent: AgentSettings) -> None:
    """Raise FixedAddressError for what the agent's own keys show, whatever machine it will run on."""
    _check(agent, {name: value for name, value in agent.env.items() if "$" not in value})


def divert(agent: AgentSettings, folder: Path, stand_in: StandIn) -> Diversion:
    """What makes the agent use the addresses that `stand_in` gives, when it runs in `folder` on this machine."""
    env = agent.environment()
    _check(agent, env)
    program = _program_of(agent)
    diversion = program.divert(agent, env, folder, stand_in) if program else Diversion()
    others = {name: stand_in(web_address(env[name], name)) for name in _named_by(agent) if name not in diversion.env}
    return replace(diversion, env={**others, **diversion.env})


def _check(agent: AgentSettings, env: Mapping[str, str]) -> None:
    if inline := _SETS_ITS_OWN.search(agent.command):
        raise FixedAddressError(f"the command sets {inline[1]} itself, over Pawl's. Move it to the route's env")
    for name in _READ_BY.get(agent.preset or "", _named_by(agent)):
        if name in env and agent.env.get(name):
            web_address(env[name], name)
    if program := _program_of(agent):
        program.check(agent, env)
    elif not _named_by(agent):
        raise FixedAddressError(
            "Pawl can't tell where this command finds its model. Use a preset, or put the model's address in the "
            f"route's env, under the name that the command reads: {', '.join(_VARIABLES)}"
        )


def _program_of(agent: AgentSettings) -> Addressing | None:
    """The program whose ways apply. A command's `format` tells of them only if its env has no other variable."""
    if agent.preset:
        return _PROGRAMS[agent.preset]
    named = _named_by(agent)
    if agent.format == "claude" and (claude.VARIABLE in named or not named):
        return _PROGRAMS["claude"]
    if agent.format == "gemini" and (gemini.VARIABLE in named or not named):
        return _PROGRAMS["gemini"]
    if agent.format == "opencode" and not named:
        return _PROGRAMS["opencode"]
    return None  # Codex takes its address by a flag, which Pawl can't add to a command


def _named_by(agent: AgentSettings) -> list[str]:
    """The variables in which a command's own env has a model's address."""
    return [name for name in _VARIABLES if agent.command and agent.env.get(name)]
