"""What a mission may do without asking a person."""

from typing import Annotated, Literal, get_args

from runs.toml_schema import AnyCase, Table

Size = Literal["small", "medium", "large"]
Level = Literal["low", "medium", "high"]
_RANKS = {word: rank for scale in (Size, Level) for rank, word in enumerate(get_args(scale))}
_DEFAULTS = {"size": "medium", "complexity": "medium", "risk": "low"}


class Approval(Table):
    follow_ups: Annotated[Literal["always", "guardrails"], AnyCase] = "always"
    landing: bool = False  # a person approves each card's change
    max_size: Annotated[Size, AnyCase] | None = None
    max_complexity: Annotated[Level, AnyCase] | None = None
    max_risk: Annotated[Level, AnyCase] | None = None

    def breaches(self, assessed: dict[str, str], allowed: dict[str, str]) -> list[str]:
        """In words. `allowed` is what a person has approved already."""
        found = []
        for name, default in _DEFAULTS.items():
            limit = getattr(self, f"max_{name}") or (default if self.follow_ups == "guardrails" else None)
            if limit and name in assessed:
                highest = max(_RANKS[limit], _rank(allowed[name]) if name in allowed else 0)
                if _rank(assessed[name]) > highest:
                    found.append(f"{name} {assessed[name]} (at most {limit})")
        return found

    def waves_through(self, assessed: dict[str, str]) -> bool:
        return (
            self.follow_ups == "guardrails" and {"size", "risk"} <= assessed.keys() and not self.breaches(assessed, {})
        )


def _rank(word: str) -> int:
    return _RANKS.get(word, len(_RANKS))
