"""Further flags, and what is known of an agent's prices before it runs."""

import subprocess
import sys

import pytest

from runs.agents.budget import Caps
from runs.agents.programs import PROGRAMS
from runs.agents.programs.base import Occasion
from runs.agents.settings import AgentSettings
from runs.errors import ConfigError
from runs.project.inheritance import Inheritance
from runs.project.settings import RoleSettings
from runs.toml_schema import validate_strictly

DOLLAR = Caps(usd=1)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CODEX_HOME", "GEMINI_CLI_HOME", "GEMINI_MODEL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"preset": "claude", "args": "--max-turns 5"}, "should be a list"),
        ({"preset": "claude", "args": ["--max-turns", 5]}, "each word in quotes"),
        ({"preset": "claude", "args": ["--max-turns 5"]}, "an item for each word"),
        ({"preset": "claude", "args": ["claude", "--verbose"]}, "must begin with a flag"),
        ({"preset": "claude", "args": ["--output-format=text"]}, "args has --output-format"),
        ({"preset": "codex", "args": ["--oss", "-"]}, "Pawl gives the prompt"),
        ({"preset": "codex", "args": ["--ephemeral"]}, "session logs"),
        ({"preset": "codex", "model": "a", "args": ["-m", "b"]}, "both model and args"),
        ({"command": "x {prompt_file}", "args": ["-v"]}, "Write them in the command"),
        ({"tier": "strong", "args": ["-v"]}, "Give args to each route"),
    ],
)
def test_flags_that_would_not_work_are_refused(keys, complaint):
    with pytest.raises(ConfigError, match=complaint):
        validate_strictly(RoleSettings, keys, "mission.toml")


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("read_only", [False, True])
def test_flags_come_after_pawls_own_and_before_codexs_dash(name, read_only):
    args = AgentSettings(preset=name, args=["--note", "--two words"]).args
    words = PROGRAMS[name].invocation("m", 1, read_only=read_only, occasion=Occasion(args)).words
    ending = [*args, "--json", "-"] if name == "codex" else args
    assert words[-len(ending) :] == ending


@pytest.mark.parametrize(("own", "args"), [({"model": "m"}, ["-v"]), ({"preset": "codex"}, None)])
def test_flags_are_inherited_only_with_their_program(own, args):
    project = Inheritance({"agent": {"preset": "claude", "args": ["-v"]}})
    assert project.under({"agent": own})["agent"].get("args") == args


@pytest.mark.parametrize(
    ("keys", "model"),
    [
        ({"preset": "codex"}, "from-config"),
        ({"preset": "codex", "model": "stated"}, "stated"),
        ({"preset": "codex", "args": ["--model=flagged"]}, "flagged"),
        ({"preset": "codex", "args": ["-c", 'model="set"']}, "set"),
        ({"preset": "codex", "args": ["-p", "fast"]}, "from-profile"),
        ({"preset": "gemini", "model": "flash"}, "gemini-3-flash-preview"),
        ({"preset": "gemini", "env": {"GEMINI_MODEL": "from-env"}}, "from-env"),
        ({"command": "x {prompt_file}", "format": "codex"}, None),
    ],
)
def test_the_model_is_found_where_the_program_would_find_it(home, keys, model):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text('model = "from-config"')
    (home / ".codex/fast.config.toml").write_text('model = "from-profile"')
    assert AgentSettings(**keys).likely_model() == model


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "codex"},
        {"preset": "codex", "model": "gpt-5-codex"},
        {"preset": "codex", "model": "home-made", "prices": {"input": 1, "output": 2}},
        *({"preset": "gemini", "model": model} for model in (None, "pro", "flash", "flash-lite", "gemini-2.5-pro")),
        {"preset": "opencode", "model": "anthropic/claude-haiku-4-5"},
        {"preset": "opencode", "model": "a-gateway/gpt-5"},
        {"preset": "claude", "model": "sonnet"},
    ],
)
def test_a_dollar_cap_needs_no_word_where_the_price_is_known(keys):
    agent = AgentSettings(**keys)
    agent.require_metered(DOLLAR, "config.toml", "budget")
    assert agent.price_doubt(DOLLAR) is None


@pytest.mark.parametrize("preset", ["codex", "gemini"])
def test_a_dollar_cap_that_could_never_be_kept_is_refused(preset):
    with pytest.raises(ConfigError, match="no price is known for the model 'home-made'"):
        AgentSettings(preset=preset, model="home-made").require_metered(DOLLAR, "config.toml", "budget")


def test_a_dollar_cap_that_rests_on_opencodes_own_prices_is_warned_of():
    agent = AgentSettings(preset="opencode", model="local/home-made")
    agent.require_metered(DOLLAR, "config.toml", "budget")
    assert "'local/home-made'" in agent.price_doubt(DOLLAR)
    assert agent.price_doubt(Caps(tokens=5)) is None


def test_a_runner_does_not_load_the_prices_to_start():
    code = "import sys, runs.card.running.attempt, runs.experiment.running.loop; print('genai_prices' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
