"""The canary's first half: run the checks on the untouched code, and see whose code they use."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from runs.attempt.canary import outside, python_imports
from runs.attempt.canary.python_imports import PythonProject
from runs.attempt.canary.reading import OWN_VENV
from runs.attempt.canary.report import CanaryReport, ChecksToTry, UnsoundChecksError
from runs.attempt.canary.scratch_checkout import ScratchCheckout, Sighting
from runs.attempt.own_code import OwnImports
from runs.attempt.scripts import Script
from runs.files.remove import remove
from runs.files.text import join_truncated
from runs.globs import Globs

_MOST_SECONDS_TO_COMPILE = 120


@dataclass(frozen=True)
class _Traced:
    """A run of the checks, with what its Python imported."""

    sighting: Sighting
    files: list[Path]
    strays: dict[str, Path]


@dataclass(frozen=True)
class UntouchedTrial:
    checks: ChecksToTry
    python: PythonProject
    code: list[str]
    checkout_with: Callable[[OwnImports], ScratchCheckout]

    @property
    def _workdir(self) -> str:
        return self.checks.config.checkout.workdir

    def run(self, report: CanaryReport) -> tuple[ScratchCheckout, Sighting]:
        """Returns a checkout that uses its own code, as the checks left it. Raises UnsoundChecksError."""
        checkout = self.checkout_with(report.imports)
        first = self._visit(checkout, "untouched")
        if first.sighting.setup_failure:
            return checkout, first.sighting
        sites = python_imports.site_folders(first.files, self.checks.commands.values()) if self.python.sources else ()
        self._refuse_ways_out(checkout.workspace.checkout.path, sites)
        last = first
        if first.strays or first.sighting.failure:  # checks that fail may not have got as far as importing the project
            report.imports = self.python.own_imports(first.strays, sites)
        if report.imports.folders:
            checkout.close()
            checkout = self.checkout_with(report.imports)
            last = self._visit(checkout, "own-imports")
            self._refuse_strays(last, report.imports)
            report.notes.append(
                f"Python has the project installed from outside the checkouts, so Pawl puts each checkout's own "
                f"{join_truncated(report.imports.folders)} first on PYTHONPATH."
            )
        sighting = last.sighting
        if sighting.failure and last.files:  # a project's tests may mind where Python keeps its compiled files
            sighting = checkout.visit(self.checks.commit, "untouched-rerun")
        if sighting.failure and not first.sighting.failure:
            raise UnsoundChecksError(self._needs_the_other_copy(first, sighting.failure, report.imports))
        return checkout, sighting

    def _visit(self, checkout: ScratchCheckout, log: str) -> _Traced:
        if not self.python.sources:
            return _Traced(checkout.visit(self.checks.commit, log), [], {})
        trace = checkout.workspace.exchange / "imports"

        def trace_imports(script: Script) -> Script:
            extra = min(script.timeout, _MOST_SECONDS_TO_COMPILE)  # every module is compiled afresh
            return Script(python_imports.traced(script.command, trace), script.timeout + extra)

        remove(trace)
        try:
            sighting = checkout.visit(self.checks.commit, log, trace_imports)
            files = python_imports.imported(trace)
        finally:
            remove(trace)
        cache = self.checks.config.checkout.setup_cache
        cached = Globs(cache.paths if cache else ())
        return _Traced(sighting, files, self.python.strays(files, checkout.workspace.checkout.path, cached.match))

    def _refuse_ways_out(self, tree: Path, sites: Collection[Path]) -> None:
        if site := outside.shared_install(tree, sites):
            raise UnsoundChecksError(
                f"the project gets installed into {site}, which you and every checkout share, so each would run the "
                f"code of whichever came last. {OWN_VENV}. Then install the project there again from your own folder."
            )
        if found := outside.link_to_users_code(tree, self.python.root, self.code):
            link, target = found
            raise UnsoundChecksError(
                f"in a checkout, {link} leads to {target}, so the checks would use your code, not an agent's. "
                'Let setup install the dependencies, once: setup = "npm ci" and '
                'setup_cache = { key_paths = ["package-lock.json"], paths = ["node_modules"] }, or the like.'
            )

    def _refuse_strays(self, traced: _Traced, imports: OwnImports) -> None:
        for path, copy in sorted(traced.strays.items()):
            from_workdir = (posixpath.relpath(f"/{folder}", f"/{self._workdir}") for folder in imports.folders)
            ours = ":".join(f"$PWD/{folder}".removesuffix("/.") for folder in from_workdir)
            raise UnsoundChecksError(
                f"the checks import {copy} and not the checkout's {path}, whatever Pawl puts on PYTHONPATH, so they "
                "would never see an agent's change. If they set PYTHONPATH or sys.path themselves, put the checkout "
                f'first: PYTHONPATH="{ours}". If not: {OWN_VENV}.'
            )

    def _needs_the_other_copy(self, first: _Traced, failure: str, imports: OwnImports) -> str:
        lacking = self.python.untracked(first.files, imports)
        remedy = OWN_VENV
        if lacking and all(path.endswith(".py") for path in lacking):
            listed = ", ".join(f'"{path}"' for path in lacking[:20])
            remedy = f"A checkout lacks generated files. Add copy_paths = [{listed}]"
        copy = min(first.strays.values())
        cause = f"the checks pass only by importing {copy}, which no agent changes"
        return f"{cause}. {remedy}.\nOn a checkout's own code, {failure}"
