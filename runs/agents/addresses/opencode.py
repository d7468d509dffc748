"""Where opencode finds its model."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runs.agents.addresses.base import (
    Addressing,
    Diversion,
    FixedAddressError,
    StandIn,
    json_table,
    read_text,
    setting,
    web_address,
)
from runs.agents.programs.base import home
from runs.agents.settings import AgentSettings

_CONTENT = "OPENCODE_CONFIG_CONTENT"  # it wins over the user's files and the repository's
_NAMES = ("opencode.jsonc", "opencode.json", "config.json")
# For a provider whose address isn't in the config: the variable that its library reads, and the default.
_KNOWN = {
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com/v1"),
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "google": ("", "https://generativelanguage.googleapis.com/v1beta"),
    "openrouter": ("", "https://openrouter.ai/api/v1"),
}
_PATIENT = {"headerTimeout": False}  # it would give a request up while that waits for its place
_CLOUDS = ("amazon-bedrock", "google-vertex")


class OpencodeAddressing(Addressing):
    def check(self, agent: AgentSettings, env: Mapping[str, str]) -> None:
        provider = _provider_of(agent)
        if not provider:
            raise FixedAddressError(
                'Pawl can\'t tell which provider opencode will call. Name it, as in model = "anthropic/MODEL"'
            )
        if provider.startswith(_CLOUDS):
            raise FixedAddressError(
                f"opencode calls {provider} at an address that Pawl can't set. Use a provider that has a baseURL"
            )

    def divert(self, agent: AgentSettings, env: Mapping[str, str], folder: Path, stand_in: StandIn) -> Diversion:
        provider = _provider_of(agent)
        logins = json_table(read_text(home(env, "XDG_DATA_HOME", ".local/share") / "opencode/auth.json"))
        if setting([logins], provider, "type") == "oauth":
            raise FixedAddressError(
                f"opencode is signed in to {provider} with a subscription, which has an address of its own. "
                "Sign in with an API key"
            )
        content = json_table(env.get(_CONTENT, ""))
        diverted = stand_in(_address_of(provider, content, env, folder))
        given = setting([content], "provider", provider, "options") or {}
        options = {**_PATIENT, **given, "baseURL": diverted}
        content.setdefault("provider", {}).setdefault(provider, {})["options"] = options
        return Diversion({_CONTENT: json.dumps(content)})


def _provider_of(agent: AgentSettings) -> str:
    provider, slash, _ = (agent.likely_model() or "").partition("/")
    return provider if slash else ""


def _address_of(provider: str, content: dict[str, Any], env: Mapping[str, str], folder: Path) -> str:
    keys = ("provider", provider, "options", "baseURL")
    name = ".".join(keys)
    if not setting([content], *keys):
        for file in (place / each for place in (folder, folder / ".opencode") for each in _NAMES[:2]):
            if setting([json_table(read_text(file))], *keys):
                raise FixedAddressError(
                    f"{file} sets {name}, and an agent can change that file. Set it in {_CONTENT}, in the route's env"
                )
    files = [home(env, "XDG_CONFIG_HOME", ".config") / "opencode" / each for each in _NAMES]
    if named := env.get("OPENCODE_CONFIG"):
        files.insert(0, folder / named)
    if named := env.get("OPENCODE_CONFIG_DIR"):
        files[:0] = [folder / named / each for each in _NAMES[:2]]
    variable, default = _KNOWN.get(provider, ("", ""))
    tables = [content, *(json_table(read_text(file)) for file in files)]
    address = setting(tables, *keys) or env.get(variable) or default
    if not address:
        raise FixedAddressError(f"Pawl doesn't know the address of {provider}. Set {name} in opencode's config")
    return web_address(re.sub(r"\{env:(\w+)\}", lambda found: env.get(found[1], ""), str(address)), name)
