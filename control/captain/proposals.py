"""Cards that agents propose: a planner's, and follow-ups."""

import re
import unicodedata
from collections.abc import Collection

from control.captain.decision import Action, PendingDecision, Proposal
from control.captain.snapshot import Card, OpenAttempt
from control.models.cards import Origin
from control.models.progress import LaneState, PlanState
from runs.card.records.packet import End, Report
from runs.card.records.results import FollowUp
from runs.card.settings.definition import MAX_CARDS
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError
from runs.files.text import counted
from runs.toml_schema import validate


def plan(decision: PendingDecision, ended: OpenAttempt, report: Report) -> str | None:
    """Propose the planner's cards. Returns what is wrong with them, if anything is."""
    snapshot = decision.snapshot
    specs: list[CardSpec] = []
    taken = set(snapshot.cards)
    try:
        for number, card in enumerate(report.cards[:MAX_CARDS], 1):
            key = new_key(str(card.get("title")), taken)
            spec = validate(CardSpec, {"key": key, **card}, f"card {number}")
            specs.append(spec)
            taken.add(spec.key)
        snapshot.definition.check_cards([*(card.spec for card in snapshot.cards.values()), *specs])
    except (ConfigError, ValueError) as error:
        return f"the plan can't be used: {error}"
    decision.action = Action.PLAN
    decision.proposals = [Proposal(spec, Origin.PLAN, ended.id) for spec in specs]
    decision.mission_state.plan = PlanState.PROPOSED
    decision.mission_state.plan_summary = report.summary
    decision.say(f"The planner proposes {counted(len(specs), 'card')}, for a person to approve.")
    return None


def propose_follow_ups(decision: PendingDecision, lane: LaneState) -> None:
    """Propose the follow-ups in the lane's result that are new, up to the mission's caps."""
    parent = decision.card
    if not (parent and lane.attempt and lane.result and lane.result.follow_ups):
        return
    new = _with_new_titles(decision, lane.result.follow_ups)
    lane.result.follow_ups = []
    state = decision.mission_state
    limits = decision.snapshot.definition.limits
    room = max(limits.max_follow_ups - state.follow_ups, 0) if parent.depth < limits.max_follow_up_depth else 0
    kept = new[:room]
    for follow_up in kept:
        decision.proposals.append(_proposal(decision, parent, lane, follow_up))
    dropped = len(new) - len(kept)
    state.follow_ups += len(kept)
    state.follow_ups_dropped += dropped
    if kept:
        decision.say(f"It proposes {len(kept)} {'follow-up' if len(kept) == 1 else 'follow-ups'}.")
    if dropped:
        decision.say(f"{dropped} more follow-ups are dropped, past the mission's cap on their number or depth.")


def new_key(title: str, taken: Collection[str]) -> str:
    """Make a key from the title's first words, with a number if it is taken."""
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall(r"[a-z0-9]+", letters)[:5])[:60] or "card"
    key = stem
    number = 1
    while key in taken:
        number += 1
        key = f"{stem}-{number}"
    return key


def _with_new_titles(decision: PendingDecision, follow_ups: list[FollowUp]) -> list[FollowUp]:
    """Leave out those whose title a card, another proposal or an earlier one of them has."""
    seen = {_comparable(card.title) for card in decision.snapshot.cards.values()}
    seen |= {_comparable(proposal.spec.title) for proposal in decision.proposals}
    new = []
    for follow_up in follow_ups:
        title = _title_of(follow_up)
        if title and _comparable(title) not in seen:
            seen.add(_comparable(title))
            new.append(follow_up)
    return new


def _proposal(decision: PendingDecision, parent: Card, lane: LaneState, follow_up: FollowUp) -> Proposal:
    assert lane.attempt
    definition = decision.snapshot.definition
    is_approved = definition.approval.waves_through(follow_up.assessed)
    title = _title_of(follow_up)
    taken = {*decision.snapshot.cards, *(proposal.spec.key for proposal in decision.proposals)}
    spec = CardSpec(
        key=new_key(title, taken),
        title=title,
        brief=follow_up.context or follow_up.title,
        executor="local" if "worker" in definition.roles else "external",
    )
    # What it takes from its parent is stored already, and so is not checked again.
    inherited = {
        # It builds on the work that proposed it, unless it is what that work is blocked on.
        "needs": [] if lane.end in (End.BLOCKED, End.NOTHING_TO_DO) else [parent.key],
        "paths": parent.spec.paths if is_approved else [],  # only a person widens what may be changed
        "labels": parent.spec.labels,
    }
    spec = spec.model_copy(update=inherited)
    return Proposal(spec, Origin.FOLLOW_UP, lane.attempt, parent.depth + 1, follow_up.assessed, is_approved)


def _title_of(follow_up: FollowUp) -> str:
    return " ".join(follow_up.title.split())[:300]


def _comparable(title: str) -> str:
    """The title without the differences of case, spacing and Unicode form."""
    return "".join(unicodedata.normalize("NFKC", title).casefold().split())
