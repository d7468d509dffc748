"""Running a command under bubblewrap, where the machine is read-only and Pawl's own files are not there."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runs.files.text import printable
from runs.process.programs import ProgramPlaces, program_places

_TMP = Path("/tmp")
_RUN = Path("/run")
_BASE = [
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--unshare-pid",
    "--unshare-ipc",
    "--proc",
    "/proc",
    "--cap-drop",
    "ALL",
]
# /run is emptied for the sake of its sockets, such as Docker's. These parts of it are how names and programs are found.
_KEPT_OF_RUN = ("/run/systemd/resolve", "/run/resolvconf", "/run/NetworkManager/resolv.conf", "/run/current-system")


@dataclass(frozen=True)
class Sandbox:
    hidden: Sequence[Path] = ()
    writable: Sequence[Path] = ()

    def wrapper(
        self,
        *,
        own: Sequence[Path],
        tmp: Path,
        shown: Sequence[Path],
        near: Iterable[Path],
        linger: bool,
        path_variable: str = "",
        held_out: Sequence[Path] = (),
    ) -> list[str]:
        """`own` is writable and `shown` readable, even within a hidden folder. `near` is spared by the private /tmp.

        The programs on `path_variable` can be run from any hidden folder, but not from one that is `held_out`.
        """
        held_out = [path.resolve() for path in held_out]
        hidden = [path.resolve() for path in (*self.hidden, *held_out) if path.exists()]
        programs = program_places(path_variable)
        folders = [path for path in hidden if path.is_dir()]
        mounts = [
            ("--tmpfs", "/run"),
            *(("--ro-bind-try", path, path) for path in _KEPT_OF_RUN),
            ("--bind", tmp, _TMP),
            *(
                ("--ro-bind-try", top, top)
                for top in _tops_in_tmp([*near, *shown, *own, *programs.links, *programs.ends])
            ),
            *(("--dev-bind-try", path.resolve(), path.resolve()) for path in self.writable),
            *(("--tmpfs", path) for path in folders),
            *(("--ro-bind", os.devnull, path) for path in hidden if path not in folders),
            *_program_mounts(programs, [_RUN, *folders], held_out, list(map(Path.resolve, self.writable))),
            *(("--ro-bind", path, path) for path in shown),
            # Codex's own sandbox looks up the folder behind /tmp, and fails if that isn't there.
            *(("--bind", path, path) for path in [*own, tmp]),
            *(("--remount-ro", path) for path in ["/run", *folders]),
        ]
        # What setup starts must outlive the command, and so the first process of its sandbox.
        return [
            "bwrap",
            *_base(),
            *([] if linger else ["--die-with-parent"]),
            *(str(w) for mount in mounts for w in mount),
            "--",
        ]


def unavailable_reason() -> str | None:
    """Why there can be no sandbox on this machine, and the remedy."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed. Install it (apt install bubblewrap)"
    trial = subprocess.run(["bwrap", *_base(), "true"], capture_output=True, text=True, errors="replace", timeout=60)
    if trial.returncode:
        return f"bubblewrap can't run here ({printable(trial.stderr).strip()}). Allow it user namespaces"
    return None


def allows_namespaces(env: Mapping[str, str], *, inside_ours: bool = False) -> bool:
    """Whether a program with this environment could make a sandbox of its own."""
    if shutil.which("bwrap", path=env.get("PATH")):
        trial = ["bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"]
    else:
        trial = ["unshare", "--user", "--map-root-user", "--net", "--mount", "true"]
    around = ["bwrap", *_base()] if inside_ours else []
    try:
        return subprocess.run([*around, *trial], env=env, capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _base() -> list[str]:
    """Codex nests a sandbox of its own in ours. Root, unlike any other user, needs a capability for that."""
    return [*_BASE, "--cap-add", "CAP_SETFCAP"] if os.getuid() == 0 else _BASE


def _program_mounts(
    programs: ProgramPlaces, emptied: Sequence[Path], held_out: Sequence[Path], writable: Sequence[Path]
) -> Iterator[tuple[str, Path | str, Path]]:
    """Put back what the programs need of the emptied folders, and never the whole of one."""
    there = [*map(Path, _KEPT_OF_RUN), *(path for path in writable if _RUN in path.parents)]
    prefixes = tuple(f"{folder}/" for folder in emptied)
    for path in sorted(path for path in (*programs.ends, *programs.links) if str(path).startswith(prefixes)):
        if any(map(path.is_relative_to, (*there, *held_out))) or any(place.is_relative_to(path) for place in emptied):
            continue
        there.append(path)
        yield ("--symlink", programs.links[path], path) if path in programs.links else ("--ro-bind-try", path, path)


def _tops_in_tmp(paths: Iterable[Path]) -> list[Path]:
    return sorted({_TMP / path.parts[2] for path in paths if _TMP in path.parents})
