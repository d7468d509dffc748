"""Trying a mission's checks before there is a mission."""

from collections.abc import Callable
from pathlib import Path

from runs.attempt.events import LoggedEvent
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import Budgets, Checks, Kind, Packet, Protection
from runs.card.running import canary, gate
from runs.card.running.guards import BlindGuardError
from runs.card.running.session import AttemptSession
from runs.card.settings.definition import Definition
from runs.errors import PawlError
from runs.git.repository import Repository

Tell = Callable[[str], None]


def check_mission(
    repository: Repository,
    definition: Definition,
    base: str,
    must_stop: Callable[[], bool],
    logs: Path,
    say: Tell,
    warn: Tell,
) -> None:
    """Run the canary and the guards on the commit `base`.

    Raises PawlError if a mission would stop before its first agent.
    """

    def tell(event: LoggedEvent) -> None:
        (warn if event.kind == "warning" else say)(event.message)

    for doubt in definition.doubts:
        warn(doubt)
    logs.mkdir(parents=True, exist_ok=True)
    session = AttemptSession(AttemptFolder(logs), _packet(repository, definition, base), must_stop, tell)
    session.shared_folder = logs
    try:
        if definition.canary:
            _try_canary(session)
        else:
            say("The canary is switched off, so the checks are not tried.")
        _try_guards(session)
    finally:
        session.shell.end_lingering()


def _try_canary(session: AttemptSession) -> None:
    if not session.packet.checks.gate:
        session.warn("The mission has no gate, so no command checks a change before it lands.")
    report = canary.try_checks(session)
    if report.refusal:
        raise PawlError(f"The checks can't be relied on: {report.refusal}")
    session.imports = report.imports


def _try_guards(session: AttemptSession) -> None:
    try:
        gate.require_measurable(session)
    except BlindGuardError as error:
        raise PawlError(f"The checks can't be relied on: {error}") from None
    for guard in session.packet.guards:
        session.note(f"The guard {guard.name} gives a value on the untouched code.")


def _packet(repository: Repository, definition: Definition, base: str) -> Packet:
    checks = Checks.of(definition)
    checks.sandbox_paths = next((role.sandbox_paths for role in definition.roles.values() if role.sandbox), None)
    guards = definition.guards_for(None)
    return Packet(
        mission=0,
        card="check",
        kind=Kind.PLAN,
        repository=str(repository.root),
        branch="pawl/check",
        base=base,
        baseline=base,
        budgets=Budgets(seconds=0),
        checks=checks,
        guards=guards,
        protection=Protection(commands=[definition.gate], guards={guard.name: guard.command for guard in guards}),
    )
