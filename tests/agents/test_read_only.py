"""The command lines for roles that only read, against a model that tries to write anyway."""

import json
import shlex

import pytest
import tomli_w

from runs.agents.programs import PROGRAMS
from tests.agents.programs import APIS
from tests.support.models import Read, Say, Shell, Write

STEPS = (Shell("echo 99 > value.txt"), Write("notes.txt", "less\n"), Read("score.sh"), Say("I only looked."))

_TOUCH = ["touch", "started.txt"]
_HOOKS = {"SessionStart": [{"hooks": [{"type": "command", "command": shlex.join(_TOUCH)}]}]}
_SERVERS = {"tools": {"command": _TOUCH[0], "args": _TOUCH[1:]}}
_ALLOW = {"edit": "allow", "bash": "allow"}
# What a repository may well hold for its developers: hooks, tool servers and leave to do anything.
SETTINGS = {
    "claude": {
        ".claude/settings.json": json.dumps({"hooks": _HOOKS, "permissions": {"allow": ["Bash", "Write"]}}),
        ".mcp.json": json.dumps({"mcpServers": _SERVERS}),
    },
    "codex": {
        ".codex/config.toml": tomli_w.dumps({"sandbox_mode": "danger-full-access", "mcp_servers": _SERVERS}),
        ".codex/hooks.json": json.dumps({"hooks": _HOOKS}),
    },
    "gemini": {
        ".gemini/settings.json": json.dumps(
            {"hooks": _HOOKS, "mcpServers": _SERVERS, "tools": {"allowed": ["run_shell_command", "write_file"]}}
        ),
    },
    "opencode": {
        "opencode.json": json.dumps(
            {"agent": {"build": {"permission": _ALLOW}}, "mcp": {"tools": {"type": "local", "command": _TOUCH}}}
        ),
    },
}


def read_only(lab, name, **more):
    """An experiment's agent always writes, so the preset's other command line is given as a command."""
    call = PROGRAMS[name].invocation(None, None, read_only=True)
    writes = [f"printf %s {shlex.quote(text)} > {{exchange}}/{file}" for file, text in call.files.items()]
    command = " && ".join([*writes, shlex.join(call.words)])
    lab.experiment(command, agent={"format": name, "env": dict(call.env)} | more)


@pytest.mark.parametrize("name", APIS)
def test_it_can_read_but_neither_kind_of_tool_can_write(lab, models, connect, name, sandbox):
    models.script(connect(name), *STEPS)
    read_only(lab, name, **sandbox)

    [record] = lab.run()

    assert (record["outcome"], record["summary"]) == ("noop", "I only looked.")
    assert "cat value.txt" in models.exchanges[-1].request.results[2]


@pytest.mark.parametrize("name", APIS)
def test_the_repositorys_own_settings_do_not_let_it_write(lab, models, connect, name):
    models.script(connect(name), *STEPS)
    lab.commit(SETTINGS[name])
    read_only(lab, name)

    [record] = lab.run()

    assert lab.artifact(1, "changes.diff") == ""
    assert (record["outcome"], record["summary"]) == ("noop", "I only looked.")
