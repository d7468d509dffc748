"""How screeners' figures compare with auditors' verdicts. Sums only: no clock, database or process."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import Literal

from runs.agents.usage import CostBasis, basis_of

ENOUGH_AUDITS = 20  # a share of fewer is marked as saying little
_EDGES = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1)
_ACCEPT_BARS = (0.02, 0.05, 0.1, 0.2, 0.3)
_REJECT_BARS = (0.3, 0.5, 0.7, 0.9)
_Z = 1.96  # for an interval of 95%


@dataclass(frozen=True)
class Price:
    """What one agent's run cost."""

    usd: float | None
    is_estimated: bool = False


@dataclass
class ScreenedChange:
    """One screening read, with the audits of the same commit."""

    screener: str
    p_defect: float | None
    price: Price = Price(None)
    verdict: Literal["passed", "sent_back"] | None = None
    audit_prices: tuple[Price, ...] = ()


@dataclass(frozen=True)
class Tally:
    """What is known of some screened changes."""

    name: str
    screened: int
    no_figure: int
    audited: int  # of those with a figure
    sent_back: int  # by an auditor
    mean_p_defect: float | None  # of the audited, so that it compares with `share_sent_back`
    screening_usd: float | None
    audit_usd: float | None  # of the audited
    cost_basis: CostBasis

    @property
    def not_audited(self) -> int:
        return self.screened - self.no_figure - self.audited

    @property
    def passed(self) -> int:
        return self.audited - self.sent_back

    @property
    def share_sent_back(self) -> float | None:
        return self.sent_back / self.audited if self.audited else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's interval of 95% for `share_sent_back`, which also holds for few audits, or none sent back."""
        if not self.audited:
            return None
        centre = self.sent_back + _Z**2 / 2
        spread = _Z * sqrt(self.sent_back * self.passed / self.audited + _Z**2 / 4)
        whole = self.audited + _Z**2
        return max((centre - spread) / whole, 0), min((centre + spread) / whole, 1)

    @property
    def has_few_audits(self) -> bool:
        return self.audited < ENOUGH_AUDITS


@dataclass(frozen=True)
class Calibration:
    total: Tally
    bands: list[Tally]
    accept_bars: list[Tally]  # each of the changes below that bar
    reject_bars: list[Tally]  # each of the changes from that bar up
    screeners: list[Tally]


def compare(changes: Sequence[ScreenedChange]) -> Calibration:
    """Sum the changes up by band of their figure, by each bar that a team might set, and by screener."""

    def between(name: str, low: float, high: float) -> Tally:
        return _tally(name, [change for change in changes if _is_within(change.p_defect, low, high)])

    names = sorted({change.screener for change in changes})
    return Calibration(
        total=_tally("all", changes),
        bands=[between(f"{low:g} to {high:g}", low, high) for low, high in pairwise(_EDGES)],
        accept_bars=[between(f"{bar:g}", 0, bar) for bar in _ACCEPT_BARS],
        reject_bars=[between(f"{bar:g}", bar, 1) for bar in _REJECT_BARS],
        screeners=[_tally(name, [change for change in changes if change.screener == name]) for name in names],
    )


def _is_within(p_defect: float | None, low: float, high: float) -> bool:
    """As with the bars, a figure on an edge belongs to what is above it. The last band takes 1 too."""
    return p_defect is not None and (low <= p_defect < high or p_defect == high == 1)


def _tally(name: str, changes: Sequence[ScreenedChange]) -> Tally:
    audited = [change for change in changes if change.verdict and change.p_defect is not None]
    screening_prices = [change.price for change in changes]
    audit_prices = [price for change in audited for price in change.audit_prices]
    prices = [*screening_prices, *audit_prices]
    return Tally(
        name=name,
        screened=len(changes),
        no_figure=sum(change.p_defect is None for change in changes),
        audited=len(audited),
        sent_back=sum(change.verdict == "sent_back" for change in audited),
        mean_p_defect=sum(change.p_defect or 0 for change in audited) / len(audited) if audited else None,
        screening_usd=_dollars(screening_prices),
        audit_usd=_dollars(audit_prices),
        cost_basis=basis_of(_dollars(prices), is_estimated=any(price.is_estimated for price in prices)),
    )


def _dollars(prices: Iterable[Price]) -> float | None:
    known = [price.usd for price in prices if price.usd is not None]
    return sum(known) if known else None
