"""Trying a mission's checks before there is a mission."""

from collections.abc import Callable
from pathlib import Path

from runs.attempt.events import LoggedEvent
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import Budgets, Checks, Kind, Packet, Protection
from runs.card.running import canary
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
    """Run the canary on the commit `base`. Raises PawlError if a mission would stop before its first agent."""
    if not definition.canary:
        say("The canary is switched off, so the checks are not tried.")
        return
    if not definition.gate:
        warn("The mission has no gate, so no command checks a change before it lands.")

    def tell(event: LoggedEvent) -> None:
        (warn if event.kind == "warning" else say)(event.message)

    checks = Checks.of(definition)
    checks.sandbox_paths = next((role.sandbox_paths for role in definition.roles.values() if role.sandbox), None)
    packet = Packet(
        mission=0,
        card="check",
        kind=Kind.PLAN,
        repository=str(repository.root),
        branch="pawl/check",
        base=base,
        budgets=Budgets(seconds=0),
        checks=checks,
        protection=Protection(commands=[definition.gate]),
    )
    logs.mkdir(parents=True, exist_ok=True)
    session = AttemptSession(AttemptFolder(logs), packet, must_stop, tell)
    try:
        report = canary.try_checks(session)
    finally:
        session.shell.end_lingering()
    if report.refusal:
        raise PawlError(f"The checks can't be relied on: {report.refusal}")
