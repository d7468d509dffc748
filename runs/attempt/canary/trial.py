"""The canary from start to end."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from itertools import filterfalse

from runs.attempt.canary import breakage, reading
from runs.attempt.canary.broken import BrokenTrial
from runs.attempt.canary.python_imports import PythonProject
from runs.attempt.canary.report import CanaryReport, ChecksToTry, UnsoundChecksError
from runs.attempt.canary.scratch_checkout import ScratchCheckout, Sighting
from runs.attempt.canary.untouched import UntouchedTrial
from runs.attempt.own_code import OwnImports
from runs.attempt.scripts import Script
from runs.attempt.workspace import Workspace
from runs.files.text import join_truncated
from runs.git.repository import Repository
from runs.git.slots import Pool
from runs.globs import Globs
from runs.outages import again_if_the_disk_fills
from runs.process.shell import Shell

STARTING = "Trying the checks on the untouched code, and on code that is broken on purpose (the canary)."


def run_canary(repository: Repository, shell: Shell, checks: ChecksToTry, warn: Callable[[str], None]) -> CanaryReport:
    """Try the checks. `warn` is told only of a checkout's own troubles: what the canary finds is in the report."""
    return again_if_the_disk_fills(lambda: _report(repository, shell, checks, warn))


def _report(repository: Repository, shell: Shell, checks: ChecksToTry, warn: Callable[[str], None]) -> CanaryReport:
    report = CanaryReport(warnings=list(reading.doubts(checks.commands)))
    try:
        if refusal := reading.refusal(checks.commands, repository.root):
            raise UnsoundChecksError(refusal)
        with ExitStack() as held:
            _Canary(repository, shell, checks, warn, held, report).run()
    except UnsoundChecksError as error:
        report.refusal = str(error)
    return report


class _Canary:
    """Fills in the report. Its checkouts are torn down and given back with `held`."""

    def __init__(
        self,
        repository: Repository,
        shell: Shell,
        checks: ChecksToTry,
        warn: Callable[[str], None],
        held: ExitStack,
        report: CanaryReport,
    ) -> None:
        self._repository = repository
        self._shell = shell
        self._checks = checks
        self._warn = warn
        self._held = held
        self._report = report
        self._pool = Pool(repository.root)
        self._slot = held.enter_context(self._pool.take("judge"))
        self._files = breakage.plain_files(repository.git, checks.commit)
        settings = checks.config.checkout
        # A setup that failed on its broken lock file would say nothing of the checks.
        for_setup = Globs(settings.setup_cache.key_paths if settings.setup_cache else ())
        code, data = breakage.code_and_data(filterfalse(for_setup.match, self._files), settings.test_paths)
        self._code = list(filter(checks.may_change, code))
        self._data = list(filter(checks.may_change, data))

    def run(self) -> None:
        report = self._report
        sources = {path for path in self._code if path.endswith(".py")}
        python = PythonProject(self._repository.root, self._files, sources)
        good, untouched = UntouchedTrial(self._checks, python, self._code, self._checkout_with).run(report)
        report.setup_failure = untouched.setup_failure
        if gate := untouched.checks.get("the gate"):
            report.gate_failure = gate.failure
            report.gate_cannot_run = gate.cannot_run
        # A check that fails already can't show that it notices more.
        if passing := [name for name, seen in untouched.checks.items() if not seen.failure]:
            self._break_the_code(good, untouched, passing)

    def _checkout_with(self, imports: OwnImports) -> ScratchCheckout:
        config = replace(self._checks.config, imports=imports)
        return self._hold(Workspace(self._repository, self._slot, self._shell, config, self._warn))

    def _hold(self, workspace: Workspace) -> ScratchCheckout:
        checkout = ScratchCheckout(workspace, self._checks)
        self._held.callback(checkout.close)
        return checkout

    def _break_the_code(self, good: ScratchCheckout, untouched: Sighting, names: list[str]) -> None:
        """Break the source files and then, for a check that took no notice, the other files."""
        if not (self._code or self._data):
            self._report.notes.append("The canary found no file to break, so it can't tell what the checks notice.")
            return

        def in_time(script: Script) -> Script:
            """Broken code may leave a command waiting, as for a server that never comes up."""
            return Script(script.command, min(script.timeout, 30 + 3 * untouched.seconds))

        setup = self._checks.config.setup
        config = replace(self._checks.config, imports=self._report.imports, setup=setup and in_time(setup))
        slot = self._held.enter_context(self._pool.take("judge"))
        spare = self._hold(Workspace(self._repository, slot, self._shell, config, warn=lambda message: None))
        uncached = config.checkout.model_copy(update={"setup_cache": None})
        config = replace(config, keep_paths=(), checkout=uncached, setup=setup)
        afresh = self._hold(Workspace(self._repository, slot, self._shell, config, warn=lambda message: None))
        trial = BrokenTrial(self._checks, self._repository.root, good, untouched, spare, afresh, in_time)
        blind = names
        for log, paths in (("broken", self._code), ("broken-data", self._data)):
            if not (blind and paths):
                continue
            still_blind = trial.unnoticed(blind, {path: self._files[path] for path in paths}, log)
            if still_blind is not None:
                blind = still_blind
            elif log == "broken" or not self._code:  # else the checks have been seen to miss broken code
                self._report.notes.append("Setup failed on the canary's broken files, so such a change can't land.")
                return
        broken = join_truncated(self._code or self._data, 3)
        self._report.warnings += [
            f"{name.capitalize()} noticed nothing when the canary broke {broken}, so it may not check an agent's "
            "change at all. Make it run that code, and fail when that fails."
            for name in blind
        ]
        if noticed := [name for name in names if name not in blind]:
            self._report.notes.append(f"{' and '.join(noticed).capitalize()} noticed the canary's broken files.")
