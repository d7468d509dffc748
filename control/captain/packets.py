"""What each attempt is told."""

from typing import Any

from control.captain.decision import PendingDecision
from control.captain.progress import LaneState, Stage
from runs.card.records.packet import Budgets, Checks, Kind, Packet, Protection
from runs.card.settings.definition import Phase
from runs.card.settings.spec import CardSpec


def for_stage(decision: PendingDecision) -> Packet:
    """For a stage that is one attempt."""
    progress = decision.progress
    lanes = {strand.id: strand.commit for strand in progress.strands if strand.state == "completed"}
    if progress.stage is Stage.PLAN:
        return _packet(decision, Kind.PLAN, decision.snapshot.definition.planner, finding=progress.finding)
    if progress.stage is Stage.COMBINE:
        return _packet(decision, Kind.LAND, "", work=lanes, phase=Phase(name="combine"), gated=_is_gated(decision))
    if progress.stage is Stage.LAND:
        return _packet(
            decision, Kind.LAND, "", work={"": progress.commit}, phase=Phase(name="land"), message=_message(decision)
        )
    work = {lane: commit or decision.snapshot.tip for lane, commit in (lanes or {"": progress.commit}).items()}
    return _packet(decision, Kind.REVIEW, "auditor", work=work, finding=progress.finding)


def for_strand(decision: PendingDecision, strand: LaneState) -> Packet:
    spec, progress, lane = decision.spec, decision.progress, decision.lane(strand)
    shared: dict[str, Any] = {
        "lane": strand.id,
        "work": {strand.id: strand.commit} if strand.commit else {},
        "reason": strand.reason,
        "finding": strand.finding,
    }
    if strand.state == "recover":
        return _packet(decision, Kind.RECOVER, "auditor", **shared)
    phase = decision.phases[progress.phase]
    roles = spec.roles or ["worker"]
    role = lane.role or roles[progress.strands.index(strand) % len(roles)]
    if is_external(decision):
        shared |= {
            "reported": progress.reported,
            "work": {"": progress.reported_commit} if progress.reported_commit else {},
        }
    packet = _packet(
        decision,
        Kind.WORK,
        "" if spec.script or is_external(decision) else role,
        **shared,
        phase=phase.model_copy(update={"writes": phase.writes and lane.writes}),
        origin=progress.origin,
        paths=spec.paths,
        lane_paths=lane.paths if strand.id else _paths_of_lanes(spec),
        script=spec.script,
        gated=_is_gated(decision) or bool(spec.objective),
        objective=spec.objective if strand.id else None,
    )
    if strand.id:
        others = "; ".join(f"{each.id}: {each.brief}" for each in spec.lanes if each is not lane)
        rivals = f"This is one of {spec.best_of} tries at the whole card, of which the best is kept."
        about = (
            f"{lane.brief}\n\nOther agents are doing the other lanes at the same time. {others}"
            if others
            else lane.brief
        )
        packet.briefing = {f"Your lane: {strand.id}": about if spec.lanes else rivals, **packet.briefing}
    return packet


def is_external(decision: PendingDecision) -> bool:
    return decision.spec.is_external and not decision.progress.runs_locally


def _is_gated(decision: PendingDecision) -> bool:
    """An earlier writing phase may rightly leave the gate red, as one that writes the tests does."""
    return not any(phase.writes for phase in decision.phases[decision.progress.phase + 1 :])


def _packet(decision: PendingDecision, kind: Kind, role: str, **particulars: Any) -> Packet:
    snapshot, progress, definition = decision.snapshot, decision.progress, decision.snapshot.definition
    limits, card = definition.limits, decision.card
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
        former_tips=decision.course.former_tips,
        goal=definition.goal or definition.title,
        rules=definition.rules,
        variables=definition.variables,
        **(card.spec.model_dump(include={"title", "brief", "acceptance"}) if card else {}),
        briefing=_briefing(decision, particulars.get("lane", "")),
        role=role,
        agent=definition.roles[role] if role and not definition.roles[role].tier else None,
        budgets=Budgets(seconds=limits.attempt_timeout, stand_in=limits.stand_in(snapshot.dearest)),
        checks=Checks(
            setup=definition.setup,
            setup_timeout=definition.setup_timeout,
            teardown=definition.teardown,
            teardown_timeout=definition.teardown_timeout,
            gate=definition.gate,
            gate_timeout=definition.gate_timeout,
            keep_paths=definition.keep_paths,
        ),
        protection=_protection(decision),
        was_red=progress.was_red,
        extraction=definition.extraction,
        context=progress.context,
        **particulars,
    )


def _paths_of_lanes(spec: CardSpec) -> list[str]:
    """What the card's lanes may change between them. Empty for any path: a lane with none is the only one to write."""
    return [path for lane in spec.lanes if lane.writes for path in lane.paths]


def _protection(decision: PendingDecision) -> Protection:
    if decision.card is None:
        return Protection()
    spec = decision.spec
    commands = [decision.snapshot.definition.gate]
    if spec.objective:
        commands.append(spec.objective.command)
    return Protection(commands=commands, exempt_paths=[*spec.paths, *_paths_of_lanes(spec)])


def _briefing(decision: PendingDecision, lane: str) -> dict[str, str]:
    progress, card, cards = decision.progress, decision.card, decision.snapshot.cards
    landed = [cards[need] for need in card.needs[:20]] if card else []
    lists = {
        "What the card's lanes are for": [f"{each.id}: {each.brief}" for each in card.spec.lanes if not lane]
        if card
        else [],
        "Landed before this card": [" ".join([f"{need.title}.", *need.progress.summaries[-1:]]) for need in landed],
        "What the workers have said so far": progress.summaries[-30:],
        "Answers from the team": progress.answers,
    }
    return {
        title: "\n".join("- " + line.replace("\n", "\n  ") for line in lines) for title, lines in lists.items() if lines
    }


def _message(decision: PendingDecision) -> str:
    result, spec = decision.progress.result, decision.spec
    body = result.body or result.summary if result else ""
    return "\n\n".join(
        filter(None, (spec.title, body, f"Pawl-Mission: {decision.snapshot.mission}\nPawl-Card: {spec.key}"))
    )
