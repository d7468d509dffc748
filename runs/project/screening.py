"""A mission's `[screening]`: the two bars that a screener's figure is held against."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from runs.toml_schema import Table

SCREENER = "screener"  # the role


class ScreenOutcome(StrEnum):
    """What a screening read has led to."""

    ACCEPTED = "accepted"  # the change skips the auditor
    UNDECIDED = "undecided"  # it goes on as it would with no screener
    REJECTED = "rejected"  # it goes back to its worker
    OVERRULED = "overruled"  # it was rejected, and a person has sent it on all the same


def _chance(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{value:g} is no chance. Give a number from 0 to 1, such as 0.1 for one in ten")
    return value


Chance = Annotated[float, Field(strict=True), AfterValidator(_chance)]


class ScreeningBars(Table):
    """Chances of a defect. No figure is below 0, so by default no change skips the auditor."""

    accept_below: Chance = 0.0
    reject_from: Chance = 0.5

    @model_validator(mode="after")
    def _are_in_order(self) -> Self:
        if self.reject_from == 0:
            raise ValueError("reject_from is 0, which would send every change back. Raise it, up to 1")
        if self.accept_below > self.reject_from:
            raise ValueError(
                f"accept_below ({self.accept_below:g}) is above reject_from ({self.reject_from:g}), so a change "
                "could be both accepted and sent back. Lower accept_below, or raise reject_from"
            )
        return self

    def outcome_of(self, p_defect: float | None, *, may_accept: bool = True) -> ScreenOutcome:
        """What follows from a screener's figure, or from its lack of one."""
        if p_defect is None:
            return ScreenOutcome.UNDECIDED
        if p_defect >= self.reject_from:
            return ScreenOutcome.REJECTED
        if p_defect < self.accept_below and may_accept:
            return ScreenOutcome.ACCEPTED
        return ScreenOutcome.UNDECIDED
