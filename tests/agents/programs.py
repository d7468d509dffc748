"""The private copies of the real programs, and how each is pointed at the model server."""

import json
import os
import socket
from pathlib import Path

import pytest
import tomli_w

from tests.support.lab import lacking, need

COPIES = Path(__file__).parents[2] / ".agents"
APIS = {"claude": "anthropic", "codex": "openai", "gemini": "gemini", "opencode": "anthropic"}
KEY = "dummy-key-for-the-scripted-server"


def tokens_of(record):
    return record["usage"]["input_tokens"], record["usage"]["output_tokens"]


def insist_on_loopback():
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        pytest.fail(f"Agent programs run only with loopback alone, but here is {others[0]}. Use `make test-agents`.")


def connect(lab, models, name):
    """Put a program on the lab's PATH, set up as its user would have it, with its own retries off."""
    insist_on_loopback()
    if name not in os.environ["PAWL_TEST_AGENTS"].split():
        pytest.skip(f"{name} is not in AGENTS")
    copy = COPIES / name / "node_modules/.bin" / name
    if not copy.exists():
        lacking(f"a private copy of {name} in {COPIES}")
    _shadow_other_copies(lab)
    lab.env["PATH"] = f"{copy.parent}:{lab.env['PATH']}"
    (lab.base / "tmp").mkdir(exist_ok=True)
    lab.env |= {"TMPDIR": str(lab.base / "tmp")} | _SETUPS[name](lab.base, models.url)


def _shadow_other_copies(lab):
    """Whatever is installed on this machine, under any of the four names, must never be the one that is found."""
    folder = lab.base / "shadows"
    if not folder.exists():
        need("node")
        folder.mkdir()
        for name in APIS:
            (folder / name).symlink_to(need("false"))
        lab.env["PATH"] = f"{folder}:{lab.env['PATH']}"


def _claude(home, url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def _codex(home, url):
    provider = {
        "name": "scripted",
        "base_url": f"{url}/v1",
        "env_key": "OPENAI_API_KEY",
        "wire_api": "responses",
        "request_max_retries": 0,
        "stream_max_retries": 0,
    }
    config = {"model_provider": "scripted", "model_providers": {"scripted": provider}}
    _write(home / ".codex/config.toml", tomli_w.dumps(config))
    return {"OPENAI_API_KEY": KEY}


def _gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": False},
    }
    _write(home / ".gemini/settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}


def _opencode(home, url):
    config = {"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}}
    _write(home / ".config/opencode/opencode.json", json.dumps(config))
    errands = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
    return {"ANTHROPIC_API_KEY": KEY} | {f"OPENCODE_DISABLE_{errand}": "1" for errand in errands}


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


_SETUPS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
