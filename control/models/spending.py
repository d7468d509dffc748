"""Tokens and dollars in rows."""

from typing import Any, cast

from django.db import models

from runs.agents.usage import Charge, CostBasis, Spend, Usage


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
