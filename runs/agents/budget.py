"""Caps on dollars and tokens. Decisions only: no clock, file or process."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from runs.agents.usage import Charge, Spend, format_usd
from runs.toml_schema import Table

Dollars = Annotated[float, Field(gt=0, strict=True)]
TokenCount = Annotated[int, Field(gt=0, strict=True)]


@dataclass(frozen=True)
class Caps:
    usd: float | None = None
    tokens: int | None = None

    def __and__(self, other: "Caps") -> "Caps":
        """The tighter of each."""
        return Caps(
            min((cap for cap in (self.usd, other.usd) if cap is not None), default=None),
            min((cap for cap in (self.tokens, other.tokens) if cap is not None), default=None),
        )

    @property
    def words(self) -> str:
        parts = [format_usd(self.usd) if self.usd else "", f"{self.tokens:,} tokens" if self.tokens else ""]
        return " and ".join(filter(None, parts))

    def times(self, factor: int) -> "Caps":
        return Caps(self.usd and self.usd * factor, self.tokens and self.tokens * factor)

    def less(self, used: Charge, *, shared_by: int = 1) -> "Caps":
        return Caps(
            None if self.usd is None else max(self.usd - used.usd, 0) / shared_by,
            None if self.tokens is None else max(self.tokens - used.tokens, 0) // shared_by,
        )

    def reached(self, used: Charge) -> str | None:
        """The cap that `used` has come to, in words."""
        if self.usd is not None and round(used.usd, 9) >= self.usd:
            return f"{format_usd(used.usd)} of {format_usd(self.usd)}"
        if self.tokens is not None and used.tokens >= self.tokens:
            return f"{used.tokens:,} of {self.tokens:,} tokens"
        return None

    def are_blind_to(self, spend: Spend) -> bool:
        """Whether an attempt spent an unknown amount, and nothing could stand in for it."""
        charged = spend.charged
        return spend.usage_is_partial and bool((self.usd and not charged.usd) or (self.tokens and not charged.tokens))


class Budget(Table):
    usd: Dollars | None = None
    tokens: TokenCount | None = None
    attempt_usd: Dollars | None = None
    attempt_tokens: TokenCount | None = None

    @property
    def whole(self) -> Caps:
        return Caps(self.usd, self.tokens)

    @property
    def each(self) -> Caps:
        return Caps(self.attempt_usd, self.attempt_tokens)

    @property
    def words(self) -> str:
        scopes = {"a run": self.whole, "an attempt": self.each}
        return "; ".join(f"{caps.words} {scope}" for scope, caps in scopes.items() if caps.words)

    def stand_in(self, dearest: Charge) -> Charge:
        """What an attempt of unknown usage is charged: never nothing, if anything better is known."""
        return dearest | Charge(usd=self.attempt_usd or 0, tokens=self.attempt_tokens or 0)
