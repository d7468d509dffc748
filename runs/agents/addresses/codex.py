"""Where Codex finds its model."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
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
    toml_table,
    web_address,
)
from runs.agents.programs.base import home
from runs.agents.programs.flags import flag_value, has_flag
from runs.agents.settings import AgentSettings

VARIABLE = "OPENAI_BASE_URL"  # OpenAI's libraries read it. Codex doesn't
_DEFAULT = "https://api.openai.com/v1"
_SYSTEM = Path("/etc/codex/config.toml")
_OWN_PROVIDER = "Give it a provider of your own in its config.toml, with a base_url"


class CodexAddressing(Addressing):
    def check(self, agent: AgentSettings, env: Mapping[str, str]) -> None:
        if has_flag(agent.args, "--oss", "--local-provider"):
            raise FixedAddressError(f"with --oss, Codex calls an address that Pawl can't set. {_OWN_PROVIDER}")

    def divert(self, agent: AgentSettings, env: Mapping[str, str], folder: Path, stand_in: StandIn) -> Diversion:
        own = home(env, "CODEX_HOME", ".codex")
        tables = _config(agent.args, own)
        provider = str(setting(tables, "model_provider") or "openai")
        if provider == "openai":
            _require_a_key(env, own)
            key = "openai_base_url"
            address = setting(tables, key) or _DEFAULT
        else:
            key = f"model_providers.{provider}.base_url"
            address = setting(tables, "model_providers", provider, "base_url")
            if not address or "." in provider or setting(tables, "model_providers", provider, "aws"):
                raise FixedAddressError(f"Pawl can't set the address of Codex's provider {provider!r}. {_OWN_PROVIDER}")
        diverted = stand_in(web_address(address, f"Codex's {key}"))
        return Diversion(args=["-c", f"model_provider={provider}", "-c", f"{key}={diverted}"])


def _config(args: Sequence[str], own: Path) -> list[dict[str, Any]]:
    """Its layers of settings. The first that has a key wins."""
    words = [part for word in args for part in (word.split("=", 1) if word.startswith("--config=") else [word])]
    overrides = [value.partition("=") for flag, value in pairwise(words) if flag in ("-c", "--config")]
    # A value that isn't TOML is a string.
    tables = [toml_table(f"{key}={value}") or toml_table(f"{key}='{value}'") for key, _, value in reversed(overrides)]
    files = [own / "config.toml", _SYSTEM]
    if has_flag(args, "--ignore-user-config"):
        files = [_SYSTEM]
    elif profile := flag_value(args, "--profile", "-p"):
        files.insert(0, own / f"{profile}.config.toml")
    return tables + [toml_table(read_text(file)) for file in files]


def _require_a_key(env: Mapping[str, str], own: Path) -> None:
    login = json_table(read_text(own / "auth.json"))
    if not env.get("CODEX_API_KEY") and (login.get("tokens") or not login.get("OPENAI_API_KEY")):
        raise FixedAddressError(
            "Codex has no API key here, and with a ChatGPT sign-in it calls an address of its own. "
            "Set CODEX_API_KEY in the route's env"
        )
