"""An attempt's folder, and the names of its files."""

from dataclasses import dataclass
from pathlib import Path

from runs.home import pawl_home, short_name


def mission_folder(mission: int) -> Path:
    return pawl_home() / "missions" / str(mission)


@dataclass(frozen=True)
class AttemptFolder:
    path: Path

    @classmethod
    def of(cls, mission: int, number: int) -> "AttemptFolder":
        return cls(mission_folder(mission) / "attempts" / f"{number:04}")

    @classmethod
    def all_of(cls, mission: int) -> list["AttemptFolder"]:
        return [cls(path) for path in (mission_folder(mission) / "attempts").glob("*/")]

    @property
    def tag(self) -> str:
        """The environment variable that marks every process started for this attempt."""
        return f"PAWL_RUN_{short_name(self.path)}"

    @property
    def packet(self) -> Path:
        return self.path / "packet.json"

    @property
    def context(self) -> Path:
        return self.path / "context.json"

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def unchecked(self) -> Path:
        """The report as it stood before the gate, so that a crash in the gate costs no agent's work."""
        return self.path / "unchecked.json"

    @property
    def scratch(self) -> Path:
        """Here, and not in the system's temporary folder, so that whoever follows a dead runner can delete it."""
        return self.path / "scratch"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def diff(self) -> Path:
        return self.path / "changes.diff"

    @property
    def lock(self) -> Path:
        """Its runner touches it every second."""
        return self.path / "run.lock"

    @property
    def answered(self) -> Path:
        """A worker's report, from before its change is taken."""
        return self.path / "answered.json"

    @property
    def moved_to(self) -> Path:
        """Holds the repository's place, if that is no longer the packet's."""
        return self.path / "moved_to"

    @property
    def stop(self) -> Path:
        return self.path / "stop"
