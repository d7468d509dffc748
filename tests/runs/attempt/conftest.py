import os
from itertools import count

import pytest

from runs.attempt.sandboxing import sandbox_for
from runs.attempt.scripts import Script, WorkspaceConfig
from runs.attempt.settings import CheckoutSettings
from runs.attempt.workspace import Workspace
from runs.git.repository import Repository
from runs.git.slots import Pool, Slot
from runs.process.shell import Shell


class Checkouts:
    """Workspaces of the lab's repository, used from this process."""

    def __init__(self, lab):
        self.lab = lab
        self.warnings = []
        self.opened = []
        self._shell = Shell("PAWL_TEST_CHECKOUTS", lambda: False)
        self._numbers = count()

    def open(self, slot="agent-0", *, setup="", teardown="", commit="HEAD", sandbox=None, held_out=(), **keys):
        """`sandbox` is its writable paths."""
        lab = self.lab
        config = WorkspaceConfig(
            "pawl/x",
            "PAWL_WORKDIR",
            setup=Script.if_given(setup, 120),
            teardown=Script.if_given(teardown, 60),
            keep_paths=keys.pop("keep_paths", ()),
            sandbox=None if sandbox is None else sandbox_for(lab.repo, [str(lab.out), *sandbox]),
            held_out=held_out,
            checkout=CheckoutSettings.model_validate(keys),
        )
        place = Slot(Pool(lab.repo).path / slot)
        logs = lab.base / f"logs/{next(self._numbers)}"
        for folder in (place.path, logs):
            folder.mkdir(parents=True, exist_ok=True)
        workspace = Workspace(Repository(lab.repo), place, self._shell, config, self.warnings.append)
        workspace.open(lab.git("rev-parse", commit), logs)
        self.opened.append(workspace)
        return workspace

    def output(self, command, *args, **keys):
        """What the command prints in one whole use of a checkout."""
        workspace = self.open(*args, **keys)
        assert workspace.set_up() is None
        result = workspace.run("gate", Script(command, 120))
        assert result.ok, result.failure_message(command)
        workspace.close()
        return result.stdout.read_text().strip()


@pytest.fixture
def checkouts(lab, monkeypatch):
    monkeypatch.setattr(os, "environ", lab.env)
    monkeypatch.setattr("runs.process.descendants.adopt_orphans", lambda: None)  # other tests' orphans aren't ours
    checkouts = Checkouts(lab)
    yield checkouts
    for workspace in checkouts.opened:
        workspace.close()
