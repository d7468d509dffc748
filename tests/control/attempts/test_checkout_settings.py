"""An experiment's and a mission's checkouts are set up alike, and cards at work together keep to their own ports."""

import socket
import sys
from pathlib import Path

import pytest

from tests.support.either_kind import GOOD, AsExperiment, AsMission
from tests.support.lab import need_sandbox
from tests.support.missions import DONE, WRITE, until

pytestmark = pytest.mark.slow

SERVE = """\
import os, socket, sys, time
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
if os.fork():
    sys.exit()
time.sleep(120)
"""


@pytest.mark.parametrize("as_kind", [AsExperiment, AsMission])
def test_commands_run_in_the_workdir_with_copied_files_and_one_setup(bridge, monkeypatch, as_kind):
    kind = as_kind(bridge, monkeypatch)
    lab = kind.lab
    lab.commit({"api/lock": "1\n", "api/score.sh": "cat ../src/value.txt\n", ".gitignore": ".env\n"})
    lab.write({"api/.env": "MODE=test\n"})
    ready = 'test -e lock -a -e .env -a -e deps/whole -a "$PAWL_PORT" -gt 0'
    commands = {"setup": "echo >> $OUT/setups; mkdir deps; test -e .env && touch deps/whole", "gate": ready}
    keys = {
        "workdir": "api",
        "copy_paths": ["api/.env"],
        "setup_cache": {"key_paths": ["api/lock"], "paths": ["api/deps"]},
    }
    agent = f"{ready} && rm deps/whole .env && cd .. && {{ {GOOD}; }}"
    if as_kind is AsMission:
        kind.run(agent, paths=["src"], attempts=3, at_once=3, **commands, **keys)
    else:
        lab.experiment(agent, n=2, **{name: {"command": text} for name, text in commands.items()}, **keys)
        lab.run()
    assert {path.partition("/")[0] for path in kind.kept_paths()} == {"src"}
    assert len(kind.kept_paths()) == (3 if as_kind is AsMission else 1)
    assert (lab.out / "setups").read_text() == "\n"


@pytest.mark.parametrize(("is_fixed", "sandbox"), [(True, False), (True, True), (False, False)])
def test_a_port_held_by_another_checkout_is_warned_of_unless_it_is_its_own(bridge, is_fixed, sandbox):
    if sandbox:
        need_sandbox()
    lab = bridge.lab
    lab.commit({"serve.py": SERVE})
    lab.env["PATH"] = f"{Path(sys.executable).parent}:{lab.env['PATH']}"
    with socket.create_server(("127.0.0.1", 0)) as trial:
        port = trial.getsockname()[1] if is_fixed else "$((PAWL_PORT + 9))"
    # The slow card's server is up before the quick card's agent ends, and stays up until a gate has run.
    slow = f"python serve.py {port} && echo $PAWL_PORT > $OUT/serving; {until('gated')}"
    command = f"if test $PAWL_CARD = slow; then {slow}; else {until('serving')}; fi; {WRITE}; {DONE}"
    worker = {"command": command, "sandbox": sandbox, "sandbox_paths": [str(lab.out)]}
    gate = "echo $PAWL_PORT >> $OUT/gated"
    assert bridge.run(worker, cards=["slow", "quick"], gate=gate, limits={"max_parallel": 2}) == "completed"
    assert abs(int(lab.noted("serving")) - int(lab.noted("gated").split()[0])) >= 10
    warnings = "".join(bridge.mission.warnings)
    assert (f"Port {port} was opened in another checkout" in warnings) == is_fixed
    assert ("$PAWL_PORT" in warnings) == is_fixed
