"""Where Claude Code finds its model."""

from collections.abc import Mapping
from pathlib import Path

from runs.agents.addresses.base import (
    Addressing,
    Diversion,
    FixedAddressError,
    StandIn,
    is_on,
    json_table,
    read_text,
    setting,
    web_address,
)
from runs.agents.programs.base import home
from runs.agents.programs.flags import flag_value
from runs.agents.settings import AgentSettings

VARIABLE = "ANTHROPIC_BASE_URL"
_DEFAULT = "https://api.anthropic.com"
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
_MANAGED = Path("/etc/claude-code/managed-settings.json")
# It would give a request up while that waits for its place.
_WAIT_MS = str(60 * 60 * 1000)
_PATIENT = {"API_TIMEOUT_MS": _WAIT_MS, "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS": _WAIT_MS, "API_FORCE_IDLE_TIMEOUT": "0"}


class ClaudeAddressing(Addressing):
    def check(self, agent: AgentSettings, env: Mapping[str, str]) -> None:
        for switch in (f"CLAUDE_CODE_USE_{cloud}" for cloud in _CLOUDS):
            if is_on(env.get(switch)):
                raise FixedAddressError(
                    f"with {switch}, Claude Code calls a cloud at an address that Pawl can't set. "
                    f"Use Anthropic's API, or a gateway at {VARIABLE}"
                )
        if env.get("ANTHROPIC_UNIX_SOCKET"):
            raise FixedAddressError("with ANTHROPIC_UNIX_SOCKET, Claude Code uses no address. Unset it")

    def divert(self, agent: AgentSettings, env: Mapping[str, str], folder: Path, stand_in: StandIn) -> Diversion:
        for source, text in _settings(agent, env, folder).items():
            variables = setting([json_table(text)], "env")
            if not isinstance(variables, dict):
                continue
            self.check(agent, variables)
            if VARIABLE in variables:
                raise FixedAddressError(
                    f"{source} sets {VARIABLE}, and Claude Code prefers that to the one that Pawl sets. "
                    "Move it to the route's env"
                )
        patient = {name: value for name, value in _PATIENT.items() if name not in env}
        return Diversion({**patient, VARIABLE: stand_in(web_address(env.get(VARIABLE) or _DEFAULT, VARIABLE))})


def _settings(agent: AgentSettings, env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The text of all the settings that it may read, by their source."""
    files = [
        _MANAGED,
        home(env, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
        folder / ".claude/settings.json",
        folder / ".claude/settings.local.json",
    ]
    found = {str(file): read_text(file) for file in files}
    if given := flag_value(agent.args, "--settings"):
        found["--settings"] = given if given.lstrip().startswith("{") else read_text(folder / given)
    return found
