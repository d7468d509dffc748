"""Cards that agents propose: a planner's, and follow-ups."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count

from control.captain.decision import PendingDecision, Proposal
from control.captain.progress import LaneState
from control.captain.snapshot import OpenAttempt
from control.models.cards import Origin
from runs.card.records.packet import End, Report
from runs.card.settings.definition import MAX_CARDS
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError
from runs.toml_schema import validate


def plan(decision: PendingDecision, ended: OpenAttempt, report: Report) -> str | None:
    """What is wrong with it, if anything is."""
    snapshot = decision.snapshot
    try:
        specs: list[CardSpec] = []
        for number, card in enumerate(report.cards[:MAX_CARDS], 1):
            key = new_key(str(card.get("title")), [*snapshot.cards, *(spec.key for spec in specs)])
            specs.append(validate(CardSpec, {"key": key, **card}, f"card {number}"))
        snapshot.definition.check_cards([*(card.spec for card in snapshot.cards.values()), *specs])
    except (ConfigError, ValueError) as error:
        return f"the plan can't be used: {error}"
    decision.proposals = [Proposal(spec, Origin.PLAN, ended.id) for spec in specs]
    decision.course.plan, decision.course.plan_summary, decision.action = "proposed", report.summary, "plan"
    decision.say(f"The planner proposes {len(specs)} cards, which wait for a person's approval.")
    return None


def follow_ups(decision: PendingDecision, strand: LaneState) -> None:
    snapshot, course, parent = decision.snapshot, decision.course, decision.card
    if not (parent and strand.attempt and strand.result and strand.result.follow_ups):
        return
    proposed, strand.result.follow_ups = strand.result.follow_ups, []
    definition, dropped, made = snapshot.definition, 0, 0
    titles = {_plain(card.title) for card in snapshot.cards.values()} | {
        _plain(p.spec.title) for p in decision.proposals
    }
    for follow_up in proposed:
        title = " ".join(follow_up.title.split())[:300]
        if not title or _plain(title) in titles:
            continue
        titles.add(_plain(title))
        if (
            course.follow_ups >= definition.limits.max_follow_ups
            or parent.depth >= definition.limits.max_follow_up_depth
        ):
            dropped += 1
            continue
        is_approved = definition.approval.waves_through(follow_up.assessed)
        spec = CardSpec(
            key=new_key(title, {*snapshot.cards, *(proposal.spec.key for proposal in decision.proposals)}),
            title=title,
            brief=follow_up.context or follow_up.title,
            # It builds on the work that proposed it, unless it is what that work is blocked on.
            needs=[] if strand.end in (End.BLOCKED, End.NOTHING_TO_DO) else [parent.key],
            paths=parent.spec.paths if is_approved else [],  # only a person widens what may be changed
            labels=parent.spec.labels,
            executor="local" if "worker" in definition.roles else "external",
        )
        proposal = Proposal(spec, Origin.FOLLOW_UP, strand.attempt, parent.depth + 1, follow_up.assessed, is_approved)
        decision.proposals.append(proposal)
        course.follow_ups, made = course.follow_ups + 1, made + 1
    course.follow_ups_dropped += dropped
    if made:
        decision.say(f"It proposes {made} follow-up{'s' * (made > 1)}.")
    if dropped:
        decision.say(f"{dropped} more follow-ups are dropped, past the mission's cap on their number or depth.")


def new_key(title: str, taken: Collection[str]) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall(r"[a-z0-9]+", letters)[:5])[:60] or "card"
    return next(key for number in count(1) if (key := f"{stem}-{number}" if number > 1 else stem) not in taken)


def _plain(title: str) -> str:
    return "".join(unicodedata.normalize("NFKC", title).casefold().split())
