"""The sandbox's recipe: what an attempt's commands can't see, and what they may write."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runs.git.checkout import Checkout
from runs.home import FLAVORS, pawl_home
from runs.process import environment
from runs.process.package_caches import PackageCaches
from runs.process.sandbox import Sandbox
from runs.process.shell import ShellCommand

PACKAGES = "packages"  # the folder of a slot that holds its package managers' caches


def sandbox_for(root: Path, writable_paths: Sequence[str]) -> Sandbox:
    """The sandbox for work on the repository at `root`. Its checkout is writable besides these paths."""
    return Sandbox(hidden=own_places(root), writable=environment.places(root, writable_paths))


def own_places(root: Path) -> list[Path]:
    """Where Pawl keeps what it knows of a repository."""
    return [pawl_home(), *(root / f".{flavor}" for flavor in FLAVORS)]


@dataclass(frozen=True)
class Confinement:
    """The sandbox around one slot's commands."""

    sandbox: Sandbox
    checkout: Checkout
    slot: Path
    held_out: Sequence[Path]

    @property
    def packages(self) -> PackageCaches:
        return PackageCaches(self.slot / PACKAGES, self.sandbox.writable)

    def apply(self, command: ShellCommand, *, homes: Sequence[Path], linger: bool, sees_held_out: bool) -> ShellCommand:
        """The command inside the sandbox. `homes` is what an agent's program must write."""
        tmp = self.slot / "tmp"
        own = [self.slot / "tree", self.slot / "exchange", self.packages.folder]
        for folder in (*own, tmp, *(home for home in homes if home.suffix != ".json")):
            folder.mkdir(parents=True, exist_ok=True)
        shown = self.checkout.borrowed_folders()
        if sees_held_out:
            shown += self.held_out
        wrapper = Sandbox(self.sandbox.hidden, [*self.sandbox.writable, *homes]).wrapper(
            own=own,
            tmp=tmp,
            shown=shown,
            near=[command.cwd, self.checkout.repository.root, Path(command.env.get("HOME", "/"))],
            linger=linger,
            path_variable=command.env.get("PATH", ""),
            held_out=() if sees_held_out else self.held_out,
        )
        env = {**command.env, **self.packages.variables(command.env), "TMPDIR": "/tmp"}
        return replace(command, wrapper=wrapper, env=env)
