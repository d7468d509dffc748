"""Which tier each role is on for one card, and when it moves up. Decisions only: no clock, database or process.

A role starts on the first of its tiers, and never moves down. `PendingDecision.charge` and `move_up` act on this.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from control.captain.like_failures import fingerprint
from control.models.cards import TaskCard
from control.models.progress import Progress
from control.models.tier_history import TierFinding, TierMove
from runs.card.records.packet import End
from runs.card.settings.definition import Definition
from runs.card.settings.spec import CardSpec
from runs.files.text import fenced

_MOST_FINDINGS = 8
_FINDING_CHARS = 2000
_WHY_CHARS = 400


@dataclass(frozen=True)
class Shortfall:
    """What one agent fell short in."""

    role: str
    finding: str
    tier: str = ""  # that it ran on, if the role may have left that since
    lane: str = ""
    end: End | None = None
    words: str = ""  # the agent's own, of what it did


@dataclass(frozen=True)
class CardTiers:
    """The tiers of one card, or of the plan. It changes `progress` in place."""

    definition: Definition
    progress: Progress

    def of(self, role: str) -> str:
        """The tier that the role's next attempt draws. Empty if it has an agent of its own, or is no role."""
        ladder = self._ladder(role)
        if not ladder:
            return ""
        reached = next((move.reached for move in reversed(self.progress.tiers.moves) if move.role == role), ladder[0])
        floors = self.progress.tiers.worked if role == "auditor" else []
        return self.definition.tier_order.at_least(ladder[ladder.index(reached) :], floors)

    def of_the_work(self, spec: CardSpec) -> str:
        """The highest tier that the card's workers are on. Empty if none of them draws a tier."""
        tiers = list(filter(None, map(self.of, self._workers(spec))))
        return self.definition.tier_order.at_least(tiers, tiers) if tiers else ""

    def next_up(self, role: str) -> str:
        """The tier that the role would move up to. Empty at the top."""
        ladder = self._ladder(role)
        if len(ladder) < 2:
            return ""
        tier = self.of(role)
        stronger = ladder[ladder.index(tier) + 1 :] if tier in ladder else self.definition.tier_order.above(tier)
        return next((own for own in ladder if own in stronger), "")

    def has_a_stronger_worker(self, spec: CardSpec) -> bool:
        return any(map(self.next_up, self._workers(spec)))

    def is_last_try_below_the_top(self, spec: CardSpec) -> bool:
        """Whether any failure of the card would now move it up."""
        is_last = self.progress.charged + 1 >= self.definition.limits.max_attempts
        return is_last and self.has_a_stronger_worker(spec)

    def note_work(self, tier: str) -> None:
        """Remember that this tier has had a hand in the change."""
        if tier and tier not in self.progress.tiers.worked:
            self.progress.tiers.worked.append(tier)

    def after_charge(self, shortfalls: Sequence[Shortfall]) -> list[TierMove]:
        """Note the failures that the card has just been charged for, and make the moves that they call for."""
        history = self.progress.tiers
        limit = self.definition.limits.max_attempts
        below_the_top = [each for each in shortfalls if self.next_up(each.role)]
        earlier = set(history.failures)  # lanes that fail together may owe that to the base
        due = []
        for shortfall in below_the_top:
            self._keep_finding(shortfall)
            mark = fingerprint(f"{self.progress.phase} {shortfall.lane} {shortfall.end}", shortfall.finding)
            history.failures.append(mark)
            if mark in earlier and shortfall.end is not End.CONFLICT:  # which comes of what others have landed
                due.append((shortfall, "it failed twice in the same way"))
            elif self.progress.charged >= limit:
                due.append((shortfall, f"it used its {'only attempt' if limit == 1 else f'{limit} attempts'} there"))
        first_of_each_role = {shortfall.role: (shortfall, why) for shortfall, why in reversed(due)}
        return [self._move(shortfall, why) for shortfall, why in first_of_each_role.values()]

    def has_left(self, shortfall: Shortfall) -> bool:
        """Whether its role has moved up since, as for another lane."""
        return any(move.role == shortfall.role and move.left == shortfall.tier for move in self.progress.tiers.moves)

    def move_at_once(self, shortfall: Shortfall, why: str) -> TierMove | None:
        """Move the role up for what would otherwise be a question to a person. None at the top."""
        if not self.next_up(shortfall.role):
            return None
        self._keep_finding(shortfall)
        return self._move(shortfall, why)

    def briefing(self, role: str) -> dict[str, str]:
        """The section of the role's prompt that says what its weaker tiers have found, if they have."""
        tier = self.of(role)
        found = [each for each in self.progress.tiers.findings if each.role == role and each.tier != tier]
        if not found:
            return {}
        parts = ["A weaker agent had this job before you, and fell short. Check what it says before you rely on it."]
        parts += [f"On the tier {each.tier}:\n\n{fenced(each.text)}" for each in found]
        return {"What the earlier tiers found": "\n\n".join(parts)}

    def _workers(self, spec: CardSpec) -> list[str]:
        """The roles that do the card's work. There are none for a script, or while an outside agent has it."""
        if spec.script or (spec.is_external and not self.progress.runs_locally):
            return []
        return [*(spec.roles or ["worker"]), *(lane.role for lane in spec.lanes if lane.role)]

    def _ladder(self, role: str) -> list[str]:
        return self.definition.roles[role].ladder if role in self.definition.roles else []

    def _keep_finding(self, shortfall: Shortfall) -> None:
        text = _shortened(shortfall.finding, _FINDING_CHARS)
        if shortfall.words not in shortfall.finding:
            text += f"\n\nThe agent had said: {_shortened(shortfall.words, _FINDING_CHARS // 4)}"
        finding = TierFinding(role=shortfall.role, tier=self.of(shortfall.role), text=text)
        history = self.progress.tiers
        if finding not in history.findings:
            history.findings = [*history.findings, finding][-_MOST_FINDINGS:]

    def _move(self, shortfall: Shortfall, why: str) -> TierMove:
        role = shortfall.role
        move = TierMove(
            role=role,
            left=self.of(role),
            reached=self.next_up(role),
            why=why,
            finding=_shortened(shortfall.finding, _WHY_CHARS),
        )
        self.progress.tiers.moves.append(move)
        if role == "auditor":  # the work keeps the attempts that it has left
            self.progress.unclear = 0
        else:
            self.progress.forgive()
        return move


def tier_of(card: TaskCard) -> str:
    """The tier that a card's page shows."""
    return CardTiers(card.mission.definition, card.load_progress()).of_the_work(card.spec)


def _shortened(text: str, most: int) -> str:
    """Its beginning, which says what failed, and its end, where a log sums up."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
