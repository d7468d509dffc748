"""What a real program is allowed, and what it is handed."""

import json
import sys

import pytest

from tests.agents.programs import APIS
from tests.support.lab import need
from tests.support.models import Call, Read, Say, Shell

LOWER = Shell("echo 99 > value.txt")
OPENS_A_SOCKET = """\
import asyncio, socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
asyncio.run(asyncio.to_thread(print, 99))
"""
TOOL_SERVER = """\
import json, sys
RESULTS = {
    "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"}},
    "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "The server's answer"}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": RESULTS.get(request["method"], {})}), flush=True)
"""  # noqa: E501


def test_under_codex_a_test_can_open_a_socket_and_write_the_sandbox_paths(lab, models, connect, sandbox):
    cache = lab.base / "a cache"
    cache.mkdir()
    lab.commit({"check.py": OPENS_A_SOCKET})
    command = f"touch '{cache}/used' $OUT/escaped; timeout 20 {sys.executable} check.py > value.txt"
    models.script(connect("codex"), Shell(command), Say("Done."))
    lab.experiment(None, agent={"preset": "codex", "sandbox_paths": [str(cache)]} | sandbox)

    [record] = lab.run()

    assert (record["outcome"], record["score"]) == ("merged", 99)
    assert (cache / "used").exists()
    assert not (lab.out / "escaped").exists()
    assert "trust" not in (lab.base / ".codex/config.toml").read_text()  # or a later auditor would run the hooks


@pytest.fixture
def without_namespaces(lab):
    """A bubblewrap that fails as on a machine which denies user namespaces. Codex prefers it to its own."""
    folder = lab.base / "denying"
    folder.mkdir()
    denial = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    script = f'#!/bin/sh\ncase "$*" in *--unshare-user*) {denial};; esac\nexec {need("bwrap")} "$@"\n'
    (folder / "bwrap").write_text(script)
    (folder / "bwrap").chmod(0o755)
    lab.env["PATH"] = f"{folder}:{lab.env['PATH']}"


@pytest.mark.usefixtures("without_namespaces")
def test_codex_is_refused_before_it_spends_where_its_sandbox_cannot_start(lab, models, connect):
    connect("codex")
    lab.experiment(None, agent={"preset": "codex"})

    refusal = lab.pawl("run", "x", code=1).stderr

    assert "setting up uid map" in refusal
    assert "AppArmor" in refusal
    assert models.exchanges == []


@pytest.mark.usefixtures("without_namespaces")
@pytest.mark.parametrize("keys", [{"sandbox": True}, {"args": ["--sandbox", "danger-full-access"]}], ids=str)
def test_codex_needs_no_sandbox_of_its_own_inside_another(lab, models, connect, keys):
    models.script(connect("codex"), LOWER, Say("Done."))
    lab.experiment(None, agent={"preset": "codex"} | keys)

    assert [record["outcome"] for record in lab.run()] == ["merged"]


def test_gemini_gets_a_long_prompt_with_at_signs_as_it_was_written(lab, models, connect, sandbox):
    lab.env["PAWL_HOME"] = str(lab.base / ".Pawl's home")
    lab.commit({"property.py": "not_for_the_prompt = 1\n", ".gitignore": "*.md\n"})
    models.script(connect("gemini"), LOWER, Say("Done."))
    lab.experiment(None, agent={"preset": "gemini"} | sandbox)
    lines = ["+    @property\n+    def x(self): ...", *(f"line {n}." for n in range(2500)), "word " * 600 + "The end."]
    (lab.folder / "program.md").write_text("\n".join(lines))

    [record] = lab.run()

    prompt = models.exchanges[-1].request.prompt
    assert record["outcome"] == "merged"
    assert "not_for_the_prompt" not in prompt
    places = [prompt.index(line) for line in (*lines[:-1], "The end.")]
    assert places == sorted(places)
    assert prompt.count("word ") >= 600


def test_claude_codes_worker_may_read_anywhere_search_and_use_the_tool_servers_that_args_name(lab, models, connect):
    (lab.base / "notes.txt").write_text("Outside the checkout")
    (lab.base / "server.py").write_text(TOOL_SERVER)
    servers = {"mine": {"command": sys.executable, "args": [str(lab.base / "server.py")]}}
    (lab.base / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    (lab.base / ".claude").mkdir()
    (lab.base / ".claude/settings.json").write_text(json.dumps({"skipWebFetchPreflight": True}))
    steps = (
        Read(str(lab.base / "notes.txt")),
        Call("mcp__mine__ask", {}),
        Call("WebFetch", {"url": f"{models.url}/page", "prompt": "Read it"}),
        Call("WebSearch", {"query": "A search"}),
        Say("Done."),
    )
    models.script(connect("claude"), *steps)
    models.script("anthropic", Say("Found."), when="Perform a web search")
    lab.experiment(None, agent={"preset": "claude", "args": ["--allowedTools", "mcp__mine"]})

    lab.run()

    results = models.exchanges[-1].request.results
    assert "Outside the checkout" in results[0]
    assert "The server's answer" in results[1]
    assert json.loads(lab.artifact(1, "agent.stdout").splitlines()[-1])["permission_denials"] == []


ARGS = {
    "claude": (["--append-system-prompt", "Mind the 'gap' $HOME"], "Mind the 'gap' $HOME"),
    "codex": (["-c", "developer_instructions=Mind the 'gap' $HOME"], "Mind the 'gap' $HOME"),
    "gemini": (["--approval-mode", "yolo", "--model", "gemini-2.5-flash"], "gemini-2.5-flash"),
    "opencode": (["--title", "Mine", "--model", "anthropic/claude-haiku-4-5"], "claude-haiku-4-5"),
}


@pytest.mark.parametrize("name", APIS)
def test_further_flags_reach_the_program(lab, models, connect, name):
    args, sign = ARGS[name]
    models.script(connect(name), LOWER, Say("Done."), when="# Lower the value")
    lab.experiment(None, agent={"preset": name, "args": args})

    [record] = lab.run()

    request = models.exchanges[-1].request
    assert record["outcome"] == "merged"
    assert sign in request.body + request.model
