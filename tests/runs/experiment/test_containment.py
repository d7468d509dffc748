"""Secrets stay out of what is stored, and a sandbox holds."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.process.secrets import Secrets
from tests.support.lab import LOWER, need_sandbox

KEY = 'sk-"test"-0123456789'


@given(st.lists(st.integers(0, 80)))
def test_a_secret_is_redacted_wherever_the_stream_is_cut(cuts):
    secrets = Secrets({"MY_API_KEY": KEY, "DB": "postgres://me:hunter2hunter2@db/x", "PG_PASSWORD": "postgres"})
    data, stored, held = f"sk {KEY} {json.dumps(KEY)} postgres hunter2hunter2.".encode(), b"", b""
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        safe, held = secrets.split(held + data[start:end])
        stored += safe
    assert stored + held == b'sk [redacted] "[redacted]" postgres [redacted].'


def test_secrets_reach_no_file_and_pawls_own_reach_no_agent(lab):
    lab.env |= {"MY_API_KEY": KEY, "PAWL_DATABASE_URL": "postgres://u:p@db/x", "CI_PAWL": "pawl_" + "a1" * 24}
    agent = f'env; echo "$MY_API_KEY $OWN_TOKEN" >&2; {LOWER}; test {{iter}} = 2 || echo "$MY_API_KEY" > leak'
    gate = {"command": 'echo "$MY_API_KEY"'}
    lab.experiment(agent, n=2, gate=gate, agent={"env": {"OWN_TOKEN": "t-${MY_API_KEY}-t"}})
    lab.pawl("tell", "x", f"use {KEY}")
    lab.run()
    assert lab.outcomes() == ["denied", "merged"]
    assert lab.artifact(1, "agent.stderr") == "[redacted] [redacted]\n"
    assert not [path for path in lab.folder.rglob("*") if path.is_file() and b"0123456789" in path.read_bytes()]
    assert "PAWL_DATABASE_URL" not in lab.artifact(1, "agent.stdout")
    assert "CI_PAWL" not in lab.artifact(1, "agent.stdout")


@pytest.mark.slow
def test_in_the_sandbox_every_command_writes_only_its_own_places(lab):
    need_sandbox()
    lab.pawl("user", "add", "someone")
    (lab.base / "cache").mkdir()
    places = (
        f". /tmp $HOME $HOME/cache $HOME/.codex $PAWL_HOME {lab.repo} {lab.repo}/.git/objects {lab.folder} /var/tmp"
    )
    probe = (
        f'for p in {places}; do touch "$p/probe" 2>/dev/null && rm "$p/probe" && echo "$p"; done >&2; '
        f"ls {lab.folder}/config.toml $PAWL_HOME/secret_key 2>/dev/null >&2; git log -1 --format=%s >&2; "
    )
    lab.experiment(
        f"{probe} cat /tmp/from-setup; echo > {{exchange}}/result && {LOWER}",
        agent={"sandbox": True, "sandbox_paths": ["~/cache"], "format": "codex"},
        setup={"command": f"{probe} (while echo alive > /tmp/from-setup; do sleep .05; done) & sleep .1"},
        gate={"command": f"{probe} rm /tmp/from-setup; until test -e /tmp/from-setup; do sleep .02; done"},
        objective={"command": f"{probe} bash score.sh"},
    )
    assert lab.run()[0]["outcome"] == "merged"
    own = f".\n/tmp\n{lab.base}/cache\n"
    assert lab.artifact(1, "agent.stderr") == f"{own}{lab.base}/.codex\nwork\n"
    assert lab.artifact(1, "setup.stderr") == f"{own}work\n"
    assert lab.artifact(1, "gate.stderr") == lab.artifact(1, "score.stderr") == f"{own}Candidate 1\n"


@pytest.mark.slow
def test_a_sandbox_that_cannot_be_had_is_refused(lab):
    (lab.base / "bin").mkdir()
    for program in ("git", "bash"):
        (lab.base / "bin" / program).symlink_to(shutil.which(program))
    lab.env["PATH"] = str(lab.base / "bin")
    lab.experiment(agent={"sandbox": True})
    assert "bubblewrap is not installed" in lab.pawl("run", "x", code=1).stderr
    assert "The sandbox is off" in lab.pawl("init", "y").stdout
    lab.experiment(None, agent={"preset": "gemini"})
    assert "`gemini` is not on the PATH" in lab.pawl("run", "x", code=1).stderr
    (lab.base / "bin/codex").touch(0o755)
    assert "installed: codex." in lab.pawl("init", "z").stdout
    assert 'preset = "codex"' in (lab.repo / ".pawl/z/config.toml").read_text()
    assert "Codex: installed" in lab.pawl("doctor").stdout
