"""An experiment's folder in the user's repository, and the names of its files."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runs.errors import ConfigError, PawlError
from runs.home import FLAVORS, pawl_home, short_name

_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
# In any case, since some file systems keep pawl/Mission-1 and pawl/mission-1 in one file.
_MISSIONS_BRANCH = re.compile(r"pawl/mission-[0-9]+", re.IGNORECASE)
_GITIGNORE = (
    "# Only project.toml, and each config.toml and program.md, are for committing.\n"
    "/.gitignore\n/*/*\n!/*/config.toml\n!/*/program.md\n"
)


@dataclass(frozen=True)
class Folder:
    root: Path  # of the repository
    name: str
    flavor: str = "pawl"

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ConfigError(f"{self.name!r} can't name an experiment. Use up to 100 of A-Z a-z 0-9 _ -.", "name")

    @classmethod
    def all_in(cls, root: Path) -> list["Folder"]:
        """Where both tools have a folder of one name, Pawl's is the one."""
        found = {
            config.parent.name: cls(root, config.parent.name, flavor)
            for flavor in reversed(FLAVORS)
            for config in (root / f".{flavor}").glob("*/config.toml")
            if _NAME.fullmatch(config.parent.name)
        }
        return [found[name] for name in sorted(found)]

    @classmethod
    def find(cls, root: Path, name: str) -> "Folder":
        folders = {folder.name: folder for folder in cls.all_in(root)}
        if name not in folders:
            others = f" There is: {', '.join(folders)}." if folders else ""
            raise PawlError(f"{cls(root, name).config}: no such experiment.{others} `pawl init {name}` makes it.")
        return folders[name]

    @property
    def is_native(self) -> bool:
        """A folder of autorize's keeps that tool's looser defaults."""
        return self.flavor == "pawl"

    @property
    def relative(self) -> str:
        return f".{self.flavor}/{self.name}"

    @cached_property
    def path(self) -> Path:
        return self.root / self.relative

    @property
    def branch(self) -> str:
        return f"{self.flavor}/{self.name}"

    @property
    def tag(self) -> str:
        """The environment variable that marks every process started for this experiment."""
        return f"PAWL_RUN_{short_name(self.path)}"

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def program(self) -> Path:
        return self.path / "program.md"

    @property
    def inherited(self) -> Path:
        """What the run took from the project file as it began."""
        return self.path / "inherited.toml"

    @property
    def state(self) -> Path:
        return self.path / "state.json"

    @property
    def journal(self) -> Path:
        return self.path / "iterations.jsonl"

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def guidance(self) -> Path:
        return self.path / "guidance.jsonl"

    @property
    def notes(self) -> Path:
        return self.path / "notes.md"

    @property
    def errands(self) -> Path:
        """A folder of its own, since it is listed before each iteration."""
        return self.path / "errands"

    @property
    def updates(self) -> Path:
        return self.path / "updates.jsonl"

    @property
    def update_logs(self) -> Path:
        """What the checks printed for the latest update."""
        return self.path / "update"

    @property
    def seeds(self) -> Path:
        return self.path / "seeds.json"

    @property
    def lock(self) -> Path:
        return self.path / "run.lock"

    @property
    def request(self) -> Path:
        return self.path / "request.txt"

    @property
    def refusal(self) -> Path:
        return self.path / "refusal.txt"

    @property
    def baseline_file(self) -> Path:
        return self.path / "yardstick.json"

    @property
    def baseline(self) -> Path:
        return self.path / "baseline"

    @property
    def canary(self) -> Path:
        return self.path / "canary.json"

    @property
    def noise(self) -> Path:
        return self.path / "noise.json"

    @property
    def measurement(self) -> Path:
        return self.path / "measurement.json"

    @property
    def measuring(self) -> Path:
        return self.path / "measurement.lock"

    @property
    def watches(self) -> Path:
        return self.path / "watches.jsonl"

    @property
    def watching(self) -> Path:
        return self.path / "watch.lock"

    @property
    def held_out_logs(self) -> Path:
        """Outside the repository, where an agent is not meant to look."""
        return pawl_home() / "holdout" / f"{self.name}-{self.tag[-8:]}"

    def asked_update(self, commit: str) -> Path:
        return self.errands / f"update-{commit}.asked"

    def round(self, number: int) -> Path:
        return self.path / f"round-{number:04}.json"

    def iteration(self, number: int) -> Path:
        return self.path / f"iter-{number:04}"

    def highest_iteration(self) -> int:
        return self._highest(r"iter-([0-9]+)")

    def highest_round(self) -> int:
        return self._highest(r"round-([0-9]+)\.json")

    def require_own_branch(self) -> None:
        """Refuse a name whose branch could be a mission's."""
        if _MISSIONS_BRANCH.fullmatch(self.branch):
            raise ConfigError(
                f"{self.name!r} can't name an experiment, since the branch {self.branch} is kept for a mission. "
                "Choose another name.",
                "name",
            )

    def hide_from_git(self) -> None:
        path = self.path.parent / ".gitignore"
        if self.is_native and not path.exists():
            path.write_text(_GITIGNORE)

    def _highest(self, pattern: str) -> int:
        names = (re.fullmatch(pattern, path.name) for path in self.path.iterdir())
        return max((int(name[1]) for name in names if name), default=0)
