"""Tokens and dollars in rows."""

from typing import Any, TypeVar, cast

from django.db import models
from django.db.models import Count, Q, Sum

from runs.agents.usage import Charge, CostBasis, Spend, Usage, basis_of

SpenderT = TypeVar("SpenderT", bound="Spender")


class SpenderQuerySet(models.QuerySet[SpenderT]):
    def spend(self) -> Spend:
        sums = ("input_tokens", "output_tokens", "usd", "charged_usd", "charged_tokens")
        total = self.aggregate(
            **{f"all_{name}": Sum(name) for name in sums},
            estimated=Count("pk", filter=Q(cost_basis="estimated")),
            partial=Count("pk", filter=Q(usage_is_partial=True)),
        )
        return Spend(
            usage=Usage(**{name: total[f"all_{name}"] for name in sums[:3]}),
            cost_basis=basis_of(total["all_usd"], is_estimated=total["estimated"] > 0),
            usage_is_partial=bool(total["partial"]),
            charged=Charge(usd=total["all_charged_usd"] or 0, tokens=total["all_charged_tokens"] or 0),
        )


class Spender(models.Model):
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    usd = models.FloatField(null=True)
    cost_basis = models.CharField(max_length=16, default="unknown")
    usage_is_partial = models.BooleanField(default=False)
    charged_usd = models.FloatField(default=0, help_text="What counts against caps.")
    charged_tokens = models.BigIntegerField(default=0)

    class Meta:
        abstract = True

    @staticmethod
    def columns(spend: Spend) -> dict[str, Any]:
        return {
            **{name: getattr(spend.usage, name) for name in Usage.model_fields},
            "cost_basis": spend.cost_basis,
            "usage_is_partial": spend.usage_is_partial,
            "charged_usd": spend.charged.usd,
            "charged_tokens": spend.charged.tokens,
        }

    @property
    def usage(self) -> Usage:
        return Usage(input_tokens=self.input_tokens, output_tokens=self.output_tokens, usd=self.usd)

    @property
    def spend(self) -> Spend:
        return Spend(
            usage=self.usage,
            cost_basis=cast(CostBasis, self.cost_basis),
            usage_is_partial=self.usage_is_partial,
            charged=Charge(usd=self.charged_usd, tokens=self.charged_tokens),
        )
