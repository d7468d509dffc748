"""Tokens and dollars: what was used, how that is known, and how it adds up."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from runs.files.documents import Document
from runs.toml_schema import Table

Price = Annotated[float, Field(ge=0, strict=True)]
CostBasis = Literal["billed", "estimated", "unknown"]


@dataclass(frozen=True)
class Tokens:
    input: int = 0  # cache included
    cached: int = 0
    output: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self.input + other.input, self.cached + other.cached, self.output + other.output)

    def beyond(self, other: "Tokens") -> "Tokens":
        """How many more these are, and never fewer than none."""
        return Tokens(
            max(self.input - other.input, 0), max(self.cached - other.cached, 0), max(self.output - other.output, 0)
        )

    @property
    def total(self) -> int:
        return self.input + self.output


class Prices(Table):
    """Dollars for a million tokens."""

    input: Price
    output: Price
    cached_input: Price | None = None

    def of(self, tokens: Tokens) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        return (
            max(tokens.input - tokens.cached, 0) * self.input + tokens.cached * cached + tokens.output * self.output
        ) / 1e6


class Usage(Document):
    input_tokens: int | None = None
    output_tokens: int | None = None
    usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        """A sum is unknown only while all its parts are."""
        parts = {name: [getattr(usage, name) for usage in (self, other)] for name in Usage.model_fields}
        return Usage(**{name: sum(filter(None, both)) for name, both in parts.items() if both != [None, None]})

    @property
    def tokens(self) -> int | None:
        known = [count for count in (self.input_tokens, self.output_tokens) if count is not None]
        return sum(known) if known else None


class Charge(Document):
    """What counts against caps. Where usage is unknown, it is a cautious stand-in."""

    usd: float = 0
    tokens: int = 0

    def __add__(self, other: "Charge") -> "Charge":
        return Charge(usd=self.usd + other.usd, tokens=self.tokens + other.tokens)

    def __or__(self, other: "Charge") -> "Charge":
        return Charge(usd=max(self.usd, other.usd), tokens=max(self.tokens, other.tokens))


class Spend(Document):
    """What one attempt cost, or several."""

    usage: Usage = Usage()
    cost_basis: CostBasis = "unknown"
    usage_is_partial: bool = False  # the true figures may be higher
    charged: Charge = Charge()

    def plus(self, other: "Spend") -> "Spend":
        bases = {self.cost_basis, other.cost_basis}
        return Spend(
            usage=self.usage + other.usage,
            cost_basis="estimated" if "estimated" in bases else "billed" if "billed" in bases else "unknown",
            usage_is_partial=self.usage_is_partial or other.usage_is_partial,
            charged=self.charged + other.charged,
        )

    @property
    def cost_words(self) -> str:
        if self.usage.usd is None:
            return "cost unknown"
        cost = f"{format_usd(self.usage.usd)} {self.cost_basis}"
        return f"at least {cost}" if self.usage_is_partial else cost

    @property
    def words(self) -> str:
        tokens = self.usage.tokens
        return self.cost_words + ("" if tokens is None else f", {tokens:,} tokens")


def basis_of(usd: float | None, *, is_estimated: bool) -> CostBasis:
    """How a sum is known. It is an estimate if any part of it is."""
    if usd is None:
        return "unknown"
    return "estimated" if is_estimated else "billed"


def format_usd(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.1 or not usd else f"${usd:.4f}"
