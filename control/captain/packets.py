"""What each attempt is told."""

from typing import Any

from control.captain.decision import PendingDecision
from control.models.progress import LaneState, LaneStatus, Stage
from runs.card.records.packet import Budgets, Checks, Kind, Packet, Protection
from runs.card.settings.definition import Phase
from runs.card.settings.spec import CardSpec, Lane


def for_stage(decision: PendingDecision) -> Packet:
    """The packet for a stage that is one attempt: a plan, a merge or a review."""
    progress = decision.progress
    commits = {lane.id: lane.commit for lane in progress.lanes if lane.is_completed}
    if progress.stage is Stage.PLAN:
        return _packet(decision, Kind.PLAN, decision.snapshot.definition.planner, finding=progress.finding)
    if progress.stage is Stage.COMBINE:
        return _packet(decision, Kind.LAND, "", work=commits, phase=Phase(name="combine"), gated=_is_gated(decision))
    if progress.stage is Stage.LAND:
        message = _commit_message(decision)
        return _packet(decision, Kind.LAND, "", work={"": progress.commit}, phase=Phase(name="land"), message=message)
    commits = commits or {"": progress.commit}
    work = {lane_id: commit or decision.snapshot.tip for lane_id, commit in commits.items()}
    return _packet(decision, Kind.REVIEW, "auditor", work=work, finding=progress.finding)


def for_lane(decision: PendingDecision, lane: LaneState) -> Packet:
    """The packet for a lane's work, or for the reading of what a crash has left of it."""
    spec = decision.spec
    progress = decision.progress
    lane_spec = decision.lane_spec(lane)
    particulars: dict[str, Any] = {
        "lane": lane.id,
        "work": {lane.id: lane.commit} if lane.commit else {},
        "reason": lane.reason,
        "finding": lane.finding,
    }
    if lane.state == LaneStatus.RECOVER:
        return _packet(decision, Kind.RECOVER, "auditor", **particulars)
    if is_external(decision):
        particulars["reported"] = progress.reported
        particulars["work"] = {"": progress.reported_commit} if progress.reported_commit else {}
    packet = _packet(
        decision,
        Kind.WORK,
        _role_for(decision, lane),
        **particulars,
        phase=decision.phase.model_copy(update={"writes": decision.phase.writes and lane_spec.writes}),
        origin=progress.origin,
        paths=spec.paths,
        lane_paths=lane_spec.paths if lane.id else _paths_of_lanes(spec),
        script=spec.script,
        gated=_is_gated(decision) or bool(spec.objective),
        objective=spec.objective if lane.id else None,
    )
    if lane.id:
        packet.briefing = {f"Your lane: {lane.id}": _describe_lane(spec, lane_spec), **packet.briefing}
    return packet


def _role_for(decision: PendingDecision, lane: LaneState) -> str:
    """The lane's own role, or else the card's roles in turn. Empty if no agent of Pawl's does the work."""
    spec = decision.spec
    if spec.script or is_external(decision):
        return ""
    roles = spec.roles or ["worker"]
    return decision.lane_spec(lane).role or roles[decision.progress.lanes.index(lane) % len(roles)]


def _describe_lane(spec: CardSpec, lane: Lane) -> str:
    if not spec.lanes:
        return f"This is one of {spec.best_of} tries at the whole card, of which the best is kept."
    others = "; ".join(f"{other.id}: {other.brief}" for other in spec.lanes if other is not lane)
    if not others:
        return lane.brief
    return f"{lane.brief}\n\nOther agents are doing the other lanes at the same time. {others}"


def is_external(decision: PendingDecision) -> bool:
    """Whether the card's work is left to an outside agent."""
    return decision.spec.is_external and not decision.progress.runs_locally


def _is_gated(decision: PendingDecision) -> bool:
    """Whether the gate must pass now. An earlier writing phase, such as one for the tests, may leave it red."""
    return not any(phase.writes for phase in decision.phases[decision.progress.phase + 1 :])


def _packet(decision: PendingDecision, kind: Kind, role: str, **particulars: Any) -> Packet:
    snapshot = decision.snapshot
    progress = decision.progress
    definition = snapshot.definition
    limits = definition.limits
    card = decision.card
    return Packet(
        mission=snapshot.mission,
        card=card.key if card else "plan",
        kind=kind,
        attempt=progress.attempt,
        max_attempts=limits.max_attempts,
        generation=progress.generation,
        epoch=snapshot.epoch,
        branch=snapshot.branch,
        base=snapshot.tip,
        former_tips=decision.mission_state.former_tips,
        goal=definition.goal or definition.title,
        rules=definition.rules,
        variables=definition.variables,
        **(card.spec.model_dump(include={"title", "brief", "acceptance"}) if card else {}),
        briefing=_briefing(decision, particulars.get("lane", "")),
        role=role,
        agent=definition.roles[role] if role and not definition.roles[role].tier else None,
        budgets=Budgets(
            seconds=limits.attempt_timeout,
            usd=limits.attempt_usd,
            tokens=limits.attempt_tokens,
            stand_in=limits.stand_in(snapshot.max_charge),
        ),
        checks=_checks(decision),
        protection=_protection(decision),
        was_red=progress.was_red,
        extraction=definition.extraction,
        context=progress.context,
        **particulars,
    )


def _checks(decision: PendingDecision) -> Checks:
    definition = decision.snapshot.definition
    checks = Checks.of(definition)
    checks.refusal_waived = decision.mission_state.waived_checks == [definition.setup, definition.gate]
    return checks


def _paths_of_lanes(spec: CardSpec) -> list[str]:
    """What the card's lanes may change between them. Empty for any path: a lane with none is the only one to write."""
    return [path for lane in spec.lanes if lane.writes for path in lane.paths]


def _protection(decision: PendingDecision) -> Protection:
    if decision.card is None:
        return Protection(commands=[decision.snapshot.definition.gate])
    spec = decision.spec
    commands = [decision.snapshot.definition.gate]
    if spec.objective:
        commands.append(spec.objective.command)
    # A pattern such as "**" says no more than no paths do, so it names no file.
    named = [path for path in (*spec.paths, *_paths_of_lanes(spec)) if path.strip("*/. ")]
    return Protection(commands=commands, exempt_paths=named)


def _briefing(decision: PendingDecision, lane_id: str) -> dict[str, str]:
    """The further sections of the prompt, by heading."""
    card = decision.card
    lanes = card.spec.lanes if card and not lane_id else []
    landed = [decision.snapshot.cards[need] for need in card.needs[:20]] if card else []
    sections = {
        "What the card's lanes are for": [f"{lane.id}: {lane.brief}" for lane in lanes],
        "Landed before this card": [" ".join([f"{need.title}.", *need.progress.summaries[-1:]]) for need in landed],
        "What the workers have said so far": decision.progress.summaries[-30:],
        "Answers from the team": decision.progress.answers,
    }
    return {heading: _bullets(lines) for heading, lines in sections.items() if lines}


def _bullets(lines: list[str]) -> str:
    return "\n".join("- " + line.replace("\n", "\n  ") for line in lines)


def _commit_message(decision: PendingDecision) -> str:
    result = decision.progress.result
    body = (result.body or result.summary) if result else ""
    trailers = f"Pawl-Mission: {decision.snapshot.mission}\nPawl-Card: {decision.spec.key}"
    return "\n\n".join(filter(None, (decision.spec.title, body, trailers)))
