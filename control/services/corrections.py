"""Correcting a mission's gate, setup and teardown while it runs."""

from collections.abc import Mapping

from django.utils import timezone

from control.models import Mission, User
from control.models.missions import CORRECTABLE_KEYS
from control.models.questions import ABOUT_THE_CHECKS
from control.services import audit, missions
from runs import toml_schema
from runs.card.records.packet import Halt, Kind, Packet
from runs.card.settings.definition import Definition
from runs.errors import ConfigError

_SOURCE = "The correction"


def correct(mission: Mission, changes: Mapping[str, object], *, by: User) -> None:
    """Change these keys for every attempt that is yet to start, and retry what was held up by the checks.

    Values that are in force already change nothing.
    """
    with missions.acting_on(mission.pk, by) as mission:
        before = mission.checks
        values = _validated(changes)
        changed = {key: value for key, value in values.items() if value != getattr(mission.definition, key)}
        if not changed:
            return
        mission.store_definition(mission.definition.model_copy(update=changed))
        _correct_queued_attempts(mission, changed)
        _stop_merges(mission)
        mission.questions.filter(is_open=True, choice="", kind__in=ABOUT_THE_CHECKS).update(
            choice="retry",
            answer=f"I have corrected the mission's {', '.join(changed)}.",
            answered_by=str(by),
            answered_at=timezone.now(),
        )
        after = mission.checks
        detail = "\n".join(f"{key}: {after[key] or '(none)'} (was: {before[key] or 'none'})" for key in changed)
        audit.record(by, "mission.corrected", mission, detail)


def _validated(changes: Mapping[str, object]) -> dict[str, object]:
    """The values as a definition would hold them."""
    for key in changes:
        if key not in CORRECTABLE_KEYS:
            message = f"this can't be changed once a mission has started. These can: {', '.join(CORRECTABLE_KEYS)}."
            raise ConfigError(message, key, source=_SOURCE)
    # Only the new values are checked: the rest passed the rules that held when it was stored.
    checked = toml_schema.validate(Definition, {"title": _SOURCE, **changes}, _SOURCE)
    return {key: getattr(checked, key) for key in changes}


def _correct_queued_attempts(mission: Mission, changed: Mapping[str, object]) -> None:
    queued = mission.attempts.all().queued()
    for pk, text in list(queued.values_list("pk", "packet")):
        packet = Packet.model_validate_json(text)
        packet.checks = packet.checks.model_copy(update=changed)
        if changed.keys() & {"gate", "setup"}:  # a person's word to go on was for the former ones
            packet.checks.refusal_waived = False
        if packet.protection.commands:
            packet.protection.commands[0] = packet.checks.gate
        queued.filter(pk=pk).update(packet=packet.model_dump_json())


def _stop_merges(mission: Mission) -> None:
    """Spare the wait for a result that the captain won't use. Agents at work go on, since they have been paid."""
    at_work = mission.attempts.all().in_flight().exclude(dealt_at=None)
    at_work.filter(kind=Kind.LAND, halt="").update(halt=Halt.HOLD)
