"""What the captain remembers of the tiers that a card, or the plan, has been on. It is a part of `Progress`."""

from runs.files.documents import Document


class TierMove(Document):
    """One role's move to its next tier."""

    role: str
    left: str
    reached: str
    why: str  # completes "It moved up, since"
    finding: str = ""  # the last on the old tier, in short


class TierFinding(Document):
    """What went wrong on a tier, for the agent of the next."""

    role: str
    tier: str
    text: str


class TierHistory(Document):
    moves: list[TierMove] = []
    findings: list[TierFinding] = []
    worked: list[str] = []  # the tiers that have had a hand in the change
    failures: list[str] = []  # the fingerprints of those on the tier in hand
    spared: int = 0  # crashes that the agent wasn't to blame for, since a person was last asked about them
