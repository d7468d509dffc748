"""Programs that use the names of 8e5e1d8 do what they did. The surface test shows only that those names resolve."""

import pickle
import pkgutil
import subprocess
import sys
from unittest import mock

import pytest
from django.utils import timezone

from tests.support.missions import definition

RUN_AN_EXPERIMENT = """
import sys
from pathlib import Path
from runs.experiment import commands, loop
from runs.experiment.folder import Folder
from runs.experiment.preflight import Options, preflight
from runs.experiment.requests import Inbox
from runs.experiment.status import *

folder = Folder(Path.cwd(), "x")
noise, seconds = commands.check(plan=preflight(folder, Options()), inbox=Inbox(None), warn=print)
with commands.take_lock(folder):
    stop = loop.run(folder, Options(), lambda event: None)
found = standing(folder)
print(noise.score, stop.reason, isinstance(found, Standing), found.state.best_score, "django" in sys.modules)
"""

RUN_A_COMMAND = """
import os
from pathlib import Path
from runs.process.secrets import Secrets
from runs.process.shell import Command, Conduct, Result, Shell

class Impatient:
    def sift(self, chunk):
        return chunk
    def objection(self):
        return "took too long"

command = Command("sleep 60", Path.cwd(), os.environ, 60, Path("log"), Secrets(), conduct=Conduct(Impatient()))
result = Shell("OLD_PROGRAM", lambda: False).run(command)
print(isinstance(result, Result), result.objection, "|", result.complaint("it"))
"""


def output_of(lab, program):
    done = subprocess.run([sys.executable, "-c", program], cwd=lab.repo, env=lab.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_an_old_program_runs_an_experiment(lab):
    lab.experiment()
    assert output_of(lab, RUN_AN_EXPERIMENT) == "100.0 max_iterations True 99.0 False"


def test_an_old_program_watches_a_command(lab):
    assert output_of(lab, RUN_A_COMMAND) == "True took too long | it took too long"


def test_pawl_itself_loads_no_adapter(lab):
    program = "import sys, control.asgi, control.urls, runs.__main__; print(*sys.modules)"
    loaded = [name for name in output_of(lab, program).split() if name.startswith("pawl_compat.")]
    assert sorted(loaded) == ["pawl_compat.aliases", "pawl_compat.importer", "pawl_compat.patches"]


def test_an_old_class_can_be_derived_from_and_unpickled():
    from runs.experiment.verdict import Verdict

    class Mine(Verdict):
        def __init__(self):
            super().__init__("invalid", "Mine.", trouble="agent")

    assert Mine().trouble == "agent"
    assert not isinstance(Verdict("noop", ""), Mine)
    assert pickle.loads(b"cruns.experiment.stops\nTrouble\n.").__name__ == "RepeatedFailure"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("runs.card.work.answer", "runs.card.running.work.answer"),
        ("control.fleet.presence.keep_beating", "control.daemon.periodic.start_heartbeat"),
        ("runs.experiment.iteration.Iteration.finish", "runs.experiment.running.iteration.Iteration.finish"),
    ],
)
def test_a_patch_on_an_old_name_reaches_the_code_that_runs_and_is_undone(old, new):
    original = pkgutil.resolve_name(new)
    with mock.patch(old, "mocked"):
        assert pkgutil.resolve_name(new) == "mocked"
    assert pkgutil.resolve_name(new) is original
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(old, "patched")
        assert pkgutil.resolve_name(new) == "patched"
    assert pkgutil.resolve_name(new) is original


def test_a_name_that_never_was_is_not_found():
    with pytest.raises(ImportError, match="cannot import name 'Nothing'"):
        from runs.experiment.crew import Nothing  # noqa: F401


def test_an_old_program_follows_a_mission(bridge):
    from control.captain.progress import Progress

    from control.captain.decision import Decision
    from control.captain.loading import load
    from control.captain.snapshot import Topic
    from control.fleet import dealer
    from control.services import calls, missions

    bridge.mission = missions.submit(bridge.project, definition(), by=bridge.owner)
    assert dealer.deal(timezone.now()) is True
    assert [strand.state for strand in Progress.model_validate_json(bridge.card().progress).strands] == ["todo"]
    decision = Decision.about(load(bridge.mission, timezone.now()), "a", "ask")
    decision.ask(Topic.ROUTE, "Why?", subject="role:worker")
    assert [(ask.topic, ask.subject) for ask in decision.asks] == [("route", "role:worker")]
    assert [one.number for one in decision.snapshot.tries] == [1]

    assert bridge.settle() == "completed"
    calls.Calls().tick(timezone.now())
    assert bridge.engine.tender.worker
    assert bridge.notices() == [("ended", "has completed")]
    assert [event["step"] for event in bridge.attempt(2).steps] == ["Merge", "Done"]


def test_an_old_program_copies_a_route(bridge):
    from control.services.fleet import save_route

    one = save_route({"name": "a", "tier": "t", "agent": {"preset": "claude"}, "budget": {"usd": 5}}, by=bridge.owner)
    copy = save_route({"name": "b", "tier": "t", "agent": one.settings, "budget": one.limits}, by=bridge.owner)
    assert copy.agent == one.agent
    assert copy.budget.usd == 5
