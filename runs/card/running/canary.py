"""The canary, for a mission. On each machine the first attempt runs it, and the others read its report."""

import json
import os
from pathlib import Path
from typing import BinaryIO

from runs.attempt.canary.report import CanaryReport, ChecksToTry, UnsoundChecksError
from runs.attempt.canary.trial import STARTING, run_canary
from runs.attempt.evaluator import Scorer
from runs.attempt.events import CANARY_EVENT
from runs.attempt.path_rules import PathRules
from runs.attempt.scripts import Script
from runs.card.records.folder import mission_folder
from runs.card.records.packet import Packet
from runs.card.running.guards import scorers_of
from runs.card.running.session import AttemptSession
from runs.errors import InterruptError, PawlError
from runs.files import documents, lock
from runs.files.atomic import make_folder
from runs.home import short_name

# What decides which programs and which Python packages a command finds.
_VARIABLES = ("PATH", "PYTHONPATH", "VIRTUAL_ENV")


def require_sound_checks(session: AttemptSession) -> None:
    """Give the session what the canary has found. Raises UnsoundChecksError, unless a person has said to go on."""
    checks = session.packet.checks
    if not checks.checkout.canary or not (checks.gate or _scorer(session.packet)):
        return
    file = _report_file(session)
    with _take_turn(session, file.with_suffix(".lock")):
        report = _known_report(session, file)
        if report is None:
            report = try_checks(session)
            documents.save(file, report)
            session.events.emit(CANARY_EVENT, "\n".join(report.findings))
    session.imports = report.imports
    if report.refusal and not checks.refusal_waived:
        raise UnsoundChecksError(report.refusal)


def try_checks(session: AttemptSession) -> CanaryReport:
    """Run the canary on the mission's tip. A setup that fails may be the machine's doing, so that raises PawlError."""
    packet = session.packet
    rules = PathRules(denied=packet.checks.checkout.protect, protected=session.protected)
    checks = ChecksToTry(
        packet.base,
        session.workspace_config("judge"),
        Script.if_given(packet.checks.gate, packet.checks.gate_timeout),
        _scorer(packet),
        may_change=lambda path: not rules.violations([path]),
        logs=session.folder.path / "canary",
    )
    session.note(STARTING)
    report = run_canary(session.repository, session.shell, checks, session.warn)
    if report.setup_failure:
        raise PawlError(f"On untouched code, {report.setup_failure}")
    if report.gate_cannot_run:
        report.refusal = (
            "the gate can't run in a checkout, which holds committed files alone. Correct the gate, or have setup "
            f"install what it needs.\nOn untouched code, {report.gate_failure}"
        )
    elif report.gate_failure:
        report.warnings.append(
            "The gate is red on the untouched code. That may be the very task, so the mission goes on, and nothing "
            "lands until it is green."
        )
    report.warnings += session.check_files.doubts
    for note in report.notes:
        session.note(note)
    for warning in report.warnings:
        session.warn(warning)
    return report


def _scorer(packet: Packet) -> Scorer | None:
    """The objective's. Where there are only guards, the first of them shows whose code a checkout runs."""
    if packet.objective:
        return packet.objective.scorer()
    if packet.checks.gate:
        return None
    return next((scorer for _, scorer in scorers_of(packet.guards)), None)


def _report_file(session: AttemptSession) -> Path:
    """A file in the mission's folder, named for all that the report depends on apart from the code."""
    packet = session.packet
    checks = packet.checks.model_dump(mode="json", exclude={"sandbox_paths", "refusal_waived"})
    scorer = _scorer(packet)
    facts = [checks, scorer and scorer.script.command, *map(os.environ.get, _VARIABLES)]
    return mission_folder(packet.mission) / "canary" / f"{short_name(json.dumps(facts))}.json"


def _take_turn(session: AttemptSession, path: Path) -> BinaryIO:
    make_folder(path.parent)
    while not (held := lock.acquire(path, patience=0.2)):
        if session.shell.must_stop():
            raise InterruptError
    return held


def _known_report(session: AttemptSession, file: Path) -> CanaryReport | None:
    """A refusal from before this attempt began doesn't count, since a person may have mended its cause."""
    report = documents.load(file, CanaryReport)
    if report and report.refusal and not session.packet.checks.refusal_waived:
        return report if file.stat().st_mtime_ns > session.folder.packet.stat().st_mtime_ns else None
    return report
