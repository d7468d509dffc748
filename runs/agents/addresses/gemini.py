"""Where Gemini CLI finds its model."""

import re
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
from runs.agents.settings import AgentSettings

VARIABLE = "GOOGLE_GEMINI_BASE_URL"
_DEFAULT = "https://generativelanguage.googleapis.com"
_SYSTEM = "/etc/gemini-cli/settings.json"
_BY_KEY = "gemini-api-key"
_USE_A_KEY = f'Give it GEMINI_API_KEY, and set security.auth.selectedType to "{_BY_KEY}" in its settings.json'
_PATIENCE = 30  # seconds. It gives a request up after 60, and no setting changes that


class GeminiAddressing(Addressing):
    def check(self, agent: AgentSettings, env: Mapping[str, str]) -> None:
        for switch in ("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"):
            if is_on(env.get(switch)):
                raise FixedAddressError(f"with {switch}, Gemini CLI calls an address that Pawl can't set. {_USE_A_KEY}")

    def divert(self, agent: AgentSettings, env: Mapping[str, str], folder: Path, stand_in: StandIn) -> Diversion:
        own = home(env, "GEMINI_CLI_HOME", "")
        system = Path(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM)
        files = (system, folder / ".gemini/settings.json", own / ".gemini/settings.json")
        sign_in = setting([json_table(read_text(file)) for file in files], "security", "auth", "selectedType")
        if sign_in != _BY_KEY and (sign_in or agent.preset):
            how = f"signs in by {sign_in!r}" if sign_in else "has no way of signing in selected"
            raise FixedAddressError(f"Gemini CLI {how}, so it would not use the address that Pawl sets. {_USE_A_KEY}")
        if not env.get(VARIABLE):
            _refuse_an_address_in_a_file(folder, own)
        diverted = stand_in(web_address(env.get(VARIABLE) or _DEFAULT, VARIABLE))
        return Diversion({VARIABLE: diverted}, patience=_PATIENCE if agent.preset else None)


def _refuse_an_address_in_a_file(*folders: Path) -> None:
    """Pawl's address would win over the file's, and a gateway's key would then go to Google."""
    for file in (folder / name for folder in folders for name in (".gemini/.env", ".env")):
        if re.search(rf"^\s*(export\s+)?{VARIABLE}\s*=", read_text(file), re.MULTILINE):
            raise FixedAddressError(f"{file} sets {VARIABLE}, where Pawl doesn't read it. Move it to the route's env")
