"""The canary's second half: break the code, and see that each check notices."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runs.attempt.canary import breakage
from runs.attempt.canary.reading import may_hold_a_build
from runs.attempt.canary.report import ChecksToTry, UnsoundChecksError
from runs.attempt.canary.scratch_checkout import ScratchCheckout, Seen, Sighting
from runs.attempt.scripts import Script
from runs.files.remove import remove
from runs.process import sandbox

_MOST_STAND_INS = 200


@dataclass(frozen=True)
class BrokenTrial:
    """`good` is a checkout that has just given the sighting `untouched`, and `spare` is another.

    `afresh` is the spare one again, without `setup_cache` and `keep_paths`.
    """

    checks: ChecksToTry
    root: Path
    good: ScratchCheckout
    untouched: Sighting
    spare: ScratchCheckout
    afresh: ScratchCheckout
    in_time: Callable[[Script], Script]

    def unnoticed(self, names: list[str], modes: dict[str, str], log: str) -> list[str] | None:
        """Which of these checks take no notice when the files are broken. None if setup fails on them.

        Raises UnsoundChecksError.
        """
        checkout = self.spare.workspace.checkout
        index = checkout.git_dir / "canary.index"
        remove(index.with_suffix(".index.lock"))
        checkout.be_a_folder()
        commit = breakage.commit_broken(checkout.git.using_index(index), self.checks.commit, modes)
        if self.good.workspace.has_services:  # two copies of what setup starts could share a port
            self.good.close()
        broken = self.spare.visit(commit, log, self.in_time)
        self.spare.close()
        if broken.setup_failure:
            return None
        is_steady = self._check_again(broken)
        blind = self._blind(names, broken, is_steady)
        config = self.checks.config
        setup = self.checks.commands.get("setup", "")
        cached = config.checkout.setup_cache.paths if config.checkout.setup_cache else []
        # The spare checkout may have had no earlier build to keep.
        if not blind and may_hold_a_build(config.keep_paths, setup):
            blind = self._blind(names, self.good.visit(commit, f"{log}-kept", self.in_time), is_steady)
            self.good.close()
        if blind and may_hold_a_build([*config.keep_paths, *cached], setup):  # else it isn't worth a whole setup
            self._refuse_old_builds(blind, commit, f"{log}-afresh")
        if blind and not sandbox.unavailable_reason():
            self._refuse_readers_of_users_folder(blind, list(modes))
        return blind

    def _blind(self, names: list[str], broken: Sighting, is_steady: bool) -> list[str]:
        if broken.setup_failure:
            return []
        return [name for name in names if not _noticed(self.untouched.checks[name], broken.checks[name], is_steady)]

    def _refuse_old_builds(self, names: list[str], commit: str, log: str) -> None:
        """See whether these checks do notice once nothing is restored or kept."""
        try:
            broken = self.afresh.visit(commit, log, self.in_time)
        finally:
            self.afresh.empty()  # or keep_paths would spare the broken build
        if misled := _failed(names, broken):
            raise UnsoundChecksError(
                f"{misled[0]} uses a build of earlier code, which setup_cache.paths or keep_paths holds, so it would "
                "never see an agent's change. List only dependencies there, and build in the gate: "
                'gate = "npm run build && npm test", or the like.'
            )

    def _check_again(self, broken: Sighting) -> bool:
        """Run the last check on the good checkout again, where that can show anything. Says if its score repeats."""
        name, before = list(self.untouched.checks.items())[-1]
        may_use_a_build = len(self.checks.commands) > 1
        has_another_score = broken.checks[name].score not in (None, before.score)
        if not self.good.is_open or not (may_use_a_build or has_another_score):
            return True
        again = self.good.run(name)
        if again.met_breakage:
            self.good.visit(self.checks.commit, "mended")  # so that the shared place is left with working code
            raise UnsoundChecksError(
                f"after another checkout was set up and checked, {name} ran that one's code, so they build or install "
                "into a place that they share. Build into a folder within the checkout, such as $PWD/build."
            )
        return again.score == before.score

    def _refuse_readers_of_users_folder(self, names: list[str], paths: list[str]) -> None:
        """Show the checks broken files in the user's folder, by mounts that they alone see."""
        present = [path for path in paths if (self.root / path).is_file() and not (self.root / path).is_symlink()]
        present = sorted(present, key=lambda path: path.count("/"))[:_MOST_STAND_INS]
        if not present:
            return
        mirrored = self._visit_with_stand_ins(present, "users-folder")
        readers = _failed(names, mirrored)
        if readers and not self._visit_with_stand_ins([], "users-folder-control").failure:
            raise UnsoundChecksError(
                f"{readers[0]} uses the files in {self.root} and not those in its checkout, so it would never see an "
                "agent's change. Where its command, a script or a link names that folder, write $PWD in its place. "
                "If the project is installed from there, have setup install it within the checkout."
            )

    def _visit_with_stand_ins(self, paths: list[str], log: str) -> Sighting:
        folder = self.good.workspace.exchange / "stand-ins"
        remove(folder)
        folder.mkdir(parents=True)
        words = ["bwrap", "--dev-bind", "/", "/"]
        for number, path in enumerate(paths):
            (folder / str(number)).write_text(breakage.broken_text(path))
            words += ["--ro-bind", str(folder / str(number)), str(self.root / path)]

        def with_stand_ins(script: Script) -> Script:
            return self.in_time(Script(shlex.join([*words, "bash", "-c", script.command]), script.timeout))

        try:
            return self.good.visit(self.checks.commit, log, with_stand_ins)
        finally:
            remove(folder)


def _failed(names: list[str], sighting: Sighting) -> list[str]:
    return [name for name in names if name in sighting.checks and sighting.checks[name].failure]


def _noticed(untouched: Seen, broken: Seen, is_steady: bool) -> bool:
    return bool(broken.failure) or (is_steady and broken.score != untouched.score)
