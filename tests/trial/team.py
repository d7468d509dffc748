"""A third-party project as a team has it: a clone, a forge, and a colleague who keeps moving main."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

from tests.support.forge import Forge
from tests.support.lab import Lab
from tests.trial import agent

PROJECTS = {path.stem: path for path in sorted(Path(__file__).with_name("projects").glob("*.toml"))}


class Team(Lab):
    def __init__(self, base, name):
        super().__init__(base)
        self.project = tomllib.loads(PROJECTS[name].read_text())
        self.changes = self.project["changes"]
        self.folder = self.repo / ".pawl/faster"
        self.agent = f"python3 {shutil.copy(agent.__file__, base)} {shutil.copy(PROJECTS[name], base)}"
        self.faults = []
        # The user's own home and variables say where the registries and the toolchains are.
        self.env = os.environ | self.env | {"HOME": str(Path.home()), "GIT_CONFIG_GLOBAL": os.devnull}
        self._fetch()
        self.forge = Forge(self)

    def _fetch(self):
        download = self.base / "download"
        download.mkdir()
        self.shell(f"set -e; export TAR_OPTIONS=--no-same-owner; {self.project['fetch']}", download)
        shutil.rmtree(self.repo)
        (download / "source").rename(self.repo)
        self.git("init", "-qb", "main")
        self.git("add", "--all")
        self.git("commit", "-qm", self.project["title"])

    def shell(self, command, folder):
        done = subprocess.run(["bash", "-c", command], cwd=folder, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    def pawl(self, *args, **options):
        """Also keeps what the terminal showed."""
        done = super().pawl(*args, **options)
        with (self.base / "terminal.log").open("a") as log:
            print("$ pawl", *args, f"\n{done.stderr}{done.stdout}", file=log)
        return done

    def expect(self, holds, complaint):
        if not holds:
            self.faults.append(complaint)

    def colleague_pushes(self, note):
        self.forge.commit("main", {f"{note}.txt": "A colleague's note.\n"})

    def merge_the_pull_request(self):
        """Squash the newest one into main, which it must be up to date with, and pull that."""
        pull = self.forge.pulls[-1]
        behind = self.forge.git("rev-list", f"{pull.head}..main")
        self.expect(not behind, f"{pull.head} lacks main's {behind}")
        self.forge.squash(pull)
        self.git("pull", "-q", "--ff-only", "origin", "main")

    def copy_with(self, name, commit, changes=()):
        """A plain clone at the commit, in which these changes are made by hand."""
        clone = self.base / name
        self.git("clone", "-q", ".", str(clone))
        self.git("-C", str(clone), "switch", "-q", "--detach", commit)
        for change in changes:
            agent.make(self.changes[change], clone)
        return clone

    def holds_exactly(self, branch, start, changes):
        """Whether the branch has the files of `start`, these changes, and nothing else but the colleague's notes."""
        clone = str(self.copy_with(f"by-hand-{len(changes)}-{start}", start, changes))
        self.git("-C", clone, "add", "--all")
        differing = self.git("-C", clone, "diff", "--cached", "--name-only", self.git("rev-parse", branch)).split()
        return all(path.startswith("note-") for path in differing)

    def close(self):
        super().close()
        self.forge.close()
