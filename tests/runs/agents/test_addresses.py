"""Where each program finds its model. No request is sent: tests/agents runs the real programs."""

import json

import pytest

from runs.agents.addresses import divert, require_divertible
from runs.agents.addresses.base import FixedAddressError
from runs.agents.settings import AgentSettings

GATE = "https://gate.example/v1"
CLAUDE = {"preset": "claude"}
CODEX = {"preset": "codex"}
GEMINI = {"preset": "gemini"}
OPENCODE = {"preset": "opencode", "model": "anthropic/x"}
COMMAND = {"command": "agent {prompt_file}"}
CODEX_CONFIG = {".codex/config.toml": f'model_provider = "own"\n[model_providers.own]\nbase_url = "{GATE}"'}
BY_KEY = {".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'}
BASE_URL = json.dumps({"provider": {"anthropic": {"options": {"baseURL": GATE}}}})


@pytest.fixture
def diverted(tmp_path, monkeypatch):
    """The addresses that an agent would have called, and its diversion, given the files of its HOME."""
    monkeypatch.setattr("runs.process.environment.inherited", lambda: {"HOME": str(tmp_path), "GATE": GATE})

    def run(agent, files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        found = []
        diversion = divert(AgentSettings(**agent), tmp_path / "tree", lambda url: found.append(url) or "PROXY")
        return found, diversion

    return run


@pytest.mark.parametrize(
    ("agent", "files", "address", "sign"),
    [
        (CLAUDE, {}, "https://api.anthropic.com", "ANTHROPIC_BASE_URL"),
        (
            CLAUDE | {"env": {"ANTHROPIC_BASE_URL": "$GATE", "CLAUDE_CODE_USE_VERTEX": "0"}},
            {},
            GATE,
            "ANTHROPIC_BASE_URL",
        ),
        (CODEX, CODEX_CONFIG, GATE, "model_providers.own.base_url=PROXY"),
        (CODEX | {"env": {"CODEX_API_KEY": "k"}}, {}, "https://api.openai.com/v1", "openai_base_url=PROXY"),
        (
            CODEX | {"args": ["--config=model_providers.own.base_url=http://flag"]},
            CODEX_CONFIG,
            "http://flag",
            "model_providers.own.base_url=PROXY",
        ),
        (
            CODEX | {"args": ["-p", "work"]},
            {".codex/work.config.toml": f'openai_base_url = "{GATE}"', ".codex/auth.json": '{"OPENAI_API_KEY": "k"}'},
            GATE,
            "openai_base_url=PROXY",
        ),
        (GEMINI, BY_KEY, "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL"),
        (OPENCODE, {}, "https://api.anthropic.com/v1", "OPENCODE_CONFIG_CONTENT"),
        (OPENCODE, {".config/opencode/opencode.jsonc": f"\ufeff// mine\n{BASE_URL}"}, GATE, "OPENCODE_CONFIG_CONTENT"),
        (
            OPENCODE | {"env": {"OPENCODE_CONFIG_CONTENT": BASE_URL.replace(GATE, "{env:GATE}")}},
            {},
            GATE,
            "OPENCODE_CONFIG_CONTENT",
        ),
        (COMMAND | {"format": "claude"}, {}, "https://api.anthropic.com", "ANTHROPIC_BASE_URL"),
        (COMMAND | {"format": "claude", "env": {"OPENAI_BASE_URL": GATE}}, {}, GATE, "OPENAI_BASE_URL"),
        (
            {"command": 'OPENAI_API_BASE="${OPENAI_BASE_URL}" agent {prompt_file}', "env": {"OPENAI_BASE_URL": GATE}},
            {},
            GATE,
            "OPENAI_BASE_URL",
        ),
        (COMMAND | {"format": "codex", "env": {"OPENAI_BASE_URL": GATE}}, {}, GATE, "OPENAI_BASE_URL"),
        (COMMAND | {"env": {"GOOGLE_GEMINI_BASE_URL": f" {GATE} "}}, {}, GATE, "GOOGLE_GEMINI_BASE_URL"),
    ],
)
def test_an_agent_is_sent_to_the_stand_in_of_its_address(diverted, agent, files, address, sign):
    require_divertible(AgentSettings(**agent))
    found, diversion = diverted(agent, files)
    assert found == [address]
    assert sign in diversion.args or "PROXY" in diversion.env[sign]


def test_opencode_keeps_the_rest_of_its_config(diverted):
    given = {"theme": "x", "provider": {"anthropic": {"options": {"baseURL": GATE, "timeout": 5}, "name": "n"}}}
    _, diversion = diverted(OPENCODE | {"env": {"OPENCODE_CONFIG_CONTENT": json.dumps(given)}}, {})
    given["provider"]["anthropic"]["options"] |= {"baseURL": "PROXY", "headerTimeout": False}
    assert json.loads(diversion.env["OPENCODE_CONFIG_CONTENT"]) == given


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (COMMAND, "can't tell where this command finds its model"),
        (COMMAND | {"format": "codex"}, "can't tell where this command finds its model"),
        (COMMAND | {"env": {"OPENAI_BASE_URL": "gate.example"}}, "OPENAI_BASE_URL is not a web address"),
        (CLAUDE | {"env": {"ANTHROPIC_BASE_URL": "gate.example"}}, "ANTHROPIC_BASE_URL is not a web address"),
        ({"command": "ANTHROPIC_BASE_URL=http://x claude {prompt_file}", "format": "claude"}, "sets ANTHROPIC_BASE"),
        ({"command": "ANTHROPIC_BASE_URL=$GATE claude {prompt_file}", "format": "claude"}, "sets ANTHROPIC_BASE"),
        (CLAUDE | {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, "with CLAUDE_CODE_USE_BEDROCK"),
        (CODEX | {"args": ["--oss"]}, "with --oss"),
        (GEMINI | {"env": {"GOOGLE_GENAI_USE_VERTEXAI": "true"}}, "with GOOGLE_GENAI_USE_VERTEXAI"),
        ({"preset": "opencode"}, "which provider"),
        (OPENCODE | {"model": "amazon-bedrock/x"}, "calls amazon-bedrock"),
    ],
)
def test_an_agents_own_keys_can_show_that_it_cannot_be_diverted(agent, reason):
    with pytest.raises(FixedAddressError, match=reason):
        require_divertible(AgentSettings(**agent))


@pytest.mark.parametrize(
    ("agent", "files", "reason"),
    [
        (COMMAND | {"env": {"OPENAI_BASE_URL": "$UNSET"}}, {}, "not a web address"),
        (CLAUDE, {"tree/.claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "x"}}'}, "settings.json sets"),
        (CLAUDE, {".claude/settings.json": '{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}'}, "CLAUDE_CODE_USE_VERTEX"),
        (CODEX, {".codex/auth.json": '{"tokens": {"id_token": "t"}}'}, "ChatGPT sign-in"),
        (CODEX, {".codex/config.toml": 'model_provider = "ollama"'}, "provider 'ollama'"),
        (GEMINI, {".gemini/settings.json": '{"security": {"auth": {"selectedType": "oauth-personal"}}}'}, "oauth"),
        (GEMINI, BY_KEY | {".gemini/.env": f"GOOGLE_GEMINI_BASE_URL={GATE}"}, ".env sets"),
        (OPENCODE, {".local/share/opencode/auth.json": '{"anthropic": {"type": "oauth"}}'}, "subscription"),
        (OPENCODE, {"tree/opencode.json": BASE_URL}, "an agent can change that file"),
        (OPENCODE | {"model": "other/x"}, {}, "doesn't know the address of other"),
    ],
)
def test_the_rest_shows_on_the_machine_that_runs_it(diverted, agent, files, reason):
    require_divertible(AgentSettings(**agent))
    with pytest.raises(FixedAddressError, match=reason):
        diverted(agent, files)
