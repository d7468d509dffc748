"""What each attempt is told."""

from typing import Any

from control.captain import describing, measuring, step_packets
from control.captain.decision import PendingDecision
from control.models.cards import CardState
from control.models.progress import LaneState, LaneStatus, Stage
from runs.card.records.packet import Budgets, Checks, Kind, Packet, Protection
from runs.card.settings.definition import Phase
from runs.card.settings.spec import CardSpec, Lane
from runs.files.text import fenced
from runs.project.screening import SCREENER


def for_stage(decision: PendingDecision) -> Packet:
    """The packet for a stage that is one attempt: a plan, a merge, a screening or a review."""
    progress = decision.progress
    commits = {lane.id: lane.commit for lane in progress.lanes if lane.is_completed}
    if progress.stage is Stage.PLAN:
        return _asking_again(_packet(decision, Kind.PLAN, decision.snapshot.definition.planner), progress.finding)
    if progress.stage is Stage.COMBINE:
        gated = _is_gated(decision)
        packet = _packet(
            decision, Kind.LAND, "", work=commits, phase=Phase(name="combine"), gated=gated, tries_tests=gated
        )
        return measuring.for_work(decision, packet, is_whole=gated)
    if progress.stage is Stage.LAND:
        packet = _packet(
            decision,
            Kind.LAND,
            "",
            work={"": progress.commit} if progress.commit else {},
            phase=Phase(name="land"),
            message=describing.commit_message(decision),
            tries_tests=_has_untried_tests(decision),
        )
        return measuring.for_landing(decision, packet)
    commits = commits or {"": progress.commit}
    work = {lane_id: commit or decision.snapshot.tip for lane_id, commit in commits.items()}
    kind, role = (Kind.SCREEN, SCREENER) if progress.stage is Stage.SCREEN else (Kind.REVIEW, "auditor")
    packet = _packet(decision, kind, role, work=work)
    for lane_id, commit in work.items():
        of_which = f" {lane_id}" if len(work) > 1 else ""
        if measurement := progress.measurements.get(commit):
            packet.briefing[f"What Pawl measured of the change{of_which}"] = measurement.for_a_prompt
        if evidence := progress.tests.get(commit):
            packet.briefing[f"The tests without the change{of_which}"] = evidence.for_a_prompt
    return _asking_again(packet, progress.finding)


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
        return _asking_again(_packet(decision, Kind.RECOVER, "auditor", **particulars), lane.doubt)
    if is_external(decision):
        particulars["reported"] = progress.reported
        particulars["work"] = {"": progress.reported_commit} if progress.reported_commit else {}
    packet = _packet(
        decision,
        Kind.WORK,
        decision.role_of(lane),
        **particulars,
        phase=decision.phase.model_copy(update={"writes": decision.phase.writes and lane_spec.writes}),
        origin=progress.origin,
        paths=spec.paths,
        lane_paths=lane_spec.paths if lane.id else _paths_of_lanes(spec),
        script=spec.script,
        gated=_is_gated(decision),
        must_answer=bool(lane.doubt),
        tries_tests=_makes_the_whole_change(decision, lane),
    )
    measuring.for_work(decision, packet, is_whole=_makes_the_whole_change(decision, lane))
    if lane.id:
        packet.briefing = {f"Your lane: {lane.id}": _describe_lane(spec, lane_spec), **packet.briefing}
    return _asking_again(packet, lane.doubt)


def _asking_again(packet: Packet, doubt: str) -> Packet:
    """The packet, with the reason that the last answer couldn't be used, if there is one."""
    if doubt:
        kept = "The work so far is kept in the checkout. " if packet.kind is Kind.WORK else ""
        packet.briefing["Your last answer couldn't be used"] = (
            f'{fenced(doubt)}\n\n{kept}Give one answer this time, exactly as "How to answer" says.'
        )
    return packet


def _makes_the_whole_change(decision: PendingDecision, lane: LaneState) -> bool:
    """Whether the lane's commit is what goes on to review, with no later phase or other lane to add to it."""
    writers = [each for each in decision.progress.lanes if decision.lane_spec(each).writes]
    is_alone = not decision.spec.lanes or writers == [lane]
    return decision.phase.writes and _is_gated(decision) and is_alone and not decision.step


def _has_untried_tests(decision: PendingDecision) -> bool:
    """Whether the work came this far without a trial of its tests that lets it land, as after a crash."""
    evidence = decision.progress.tests.get(decision.progress.commit or "")
    return evidence is None or (_puts_tests_first(decision) and bool(evidence.refusal))


def _puts_tests_first(decision: PendingDecision) -> bool:
    return decision.card is not None and decision.spec.puts_tests_first(decision.snapshot.definition.tests_first)


def _describe_lane(spec: CardSpec, lane: Lane) -> str:
    if not spec.lanes:
        return f"This is one of {spec.best_of} tries at the whole card, of which the best is kept."
    others = "; ".join(f"{other.id}: {other.brief}" for other in spec.lanes if other is not lane)
    if not others:
        return lane.brief
    return f"{lane.brief}\n\nOther agents are doing the other lanes at the same time. {others}"


def is_external(decision: PendingDecision) -> bool:
    """Whether the card's work is left to an outside agent."""
    return decision.is_external


def _is_gated(decision: PendingDecision) -> bool:
    """Whether the gate must pass now. An earlier writing phase, such as one for the tests, may leave it red."""
    return not any(phase.writes for phase in decision.phases[decision.progress.phase + 1 :])


def _packet(decision: PendingDecision, kind: Kind, role: str, **particulars: Any) -> Packet:
    snapshot = decision.snapshot
    progress = decision.progress
    definition = snapshot.definition
    limits = definition.limits
    card = decision.card
    packet = Packet(
        mission=snapshot.mission,
        card=card.key if card else "plan",
        kind=kind,
        attempt=progress.attempt,
        max_attempts=limits.max_attempts,
        generation=progress.generation,
        epoch=snapshot.epoch,
        resumes=progress.cut_short.get(particulars.get("lane", "")),
        branch=snapshot.branch,
        base=snapshot.tip,
        baseline=snapshot.baseline,
        former_tips=decision.mission_state.former_tips,
        goal=definition.goal or definition.title,
        rules=definition.rules,
        variables=definition.variables,
        **(card.spec.model_dump(include={"title", "brief", "acceptance"}) if card else {}),
        briefing=_briefing(decision, particulars.get("lane", ""))
        | _requested_changes(decision, kind, particulars.get("finding", ""))
        | decision.tiers.briefing(role),
        role=role,
        tier=decision.tiers.of(role),
        agent=definition.roles[role] if role and not definition.roles[role].ladder else None,
        budgets=Budgets(
            seconds=limits.attempt_timeout,
            usd=limits.attempt_usd,
            tokens=limits.attempt_tokens,
            stand_in=limits.stand_in(snapshot.max_charge),
            deadline=snapshot.mission_state.deadline if role else None,
        ),
        checks=_checks(decision),
        protection=_protection(decision),
        # The base is then gated too, so that a red one moves no card up.
        was_red=progress.was_red or (card is not None and decision.tiers.is_last_try_below_the_top(card.spec)),
        tests_first=_puts_tests_first(decision),
        objective=card.spec.objective if card else None,
        must_gain=card is not None and card.spec.must_gain,
        guards=measuring.guards_in_force(decision),
        extraction=definition.extraction,
        context=progress.context,
        target=snapshot.target,
        merges=card.merges if card else "",
        merges_from=card.merges_from if card else "",
        replays_since=card.replays.partition("..")[0] if card else "",
        **particulars,
    )
    return step_packets.with_steps(decision, packet)


def _checks(decision: PendingDecision) -> Checks:
    definition = decision.snapshot.definition
    checks = Checks.of(definition)
    checks.refusal_waived = decision.mission_state.waived_checks == [definition.setup, definition.gate]
    return checks


def _paths_of_lanes(spec: CardSpec) -> list[str]:
    """What the card's lanes may change between them. Empty for any path: a lane with none is the only one to write."""
    return [path for lane in spec.lanes if lane.writes for path in lane.paths]


def _protection(decision: PendingDecision) -> Protection:
    definition = decision.snapshot.definition
    commands = [definition.gate]
    guards = {guard.name: guard.command for guard in definition.guards if guard.command}
    if decision.card is None:
        return Protection(commands=commands, guards=guards)
    spec = decision.spec
    if spec.objective:
        commands.append(spec.objective.command)
    # A pattern such as "**" says no more than no paths do, so it names no file.
    named = [path for path in (*spec.paths, *_paths_of_lanes(spec)) if path.strip("*/. ")]
    return Protection(commands=commands, guards=guards, exempt_paths=named)


def _briefing(decision: PendingDecision, lane_id: str) -> dict[str, str]:
    """The further sections of the prompt, by heading."""
    card = decision.card
    lanes = card.spec.lanes if card and not lane_id else []
    landed = [decision.snapshot.cards[need] for need in decision.snapshot.needs_of(card)[:20]] if card else []
    written = [] if card else [each for each in decision.snapshot.cards.values() if each.state == CardState.PROPOSED]
    sections = {
        "Cards that the team has written, which stay in the plan: don't repeat them or use their keys": [
            f"{each.key}: {each.title}" for each in written[:100]
        ],
        "What the card's lanes are for": [f"{lane.id}: {lane.brief}" for lane in lanes],
        "Landed before this card": [" ".join([f"{need.title}.", *need.progress.summaries[-1:]]) for need in landed],
        "What the workers have said so far": decision.progress.summaries[-30:],
        "Answers from the team": decision.progress.answers,
    }
    return {heading: _bullets(lines) for heading, lines in sections.items() if lines}


def _requested_changes(decision: PendingDecision, kind: Kind, finding: str) -> dict[str, str]:
    """The section with what people have sent the card back for. One that is the attempt's finding is said there."""
    requests = decision.progress.requested_changes
    if finding and requests and requests[-1].endswith(f" sent it back. {finding}"):
        requests = requests[:-1]
    if not requests:
        return {}
    duty = "The work must meet them." if kind is Kind.WORK else "A change that doesn't meet them must not pass."
    rule = f"These stand until a person approves the change. {duty} Where two disagree, the later counts."
    return {"Changes that people have asked for": f"{rule}\n\n{_bullets(requests)}"}


def _bullets(lines: list[str]) -> str:
    return "\n".join("- " + line.replace("\n", "\n  ") for line in lines)
