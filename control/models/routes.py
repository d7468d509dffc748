from functools import cached_property
from typing import Any

from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from control.models.request_places import RequestPlace
from runs import stored
from runs.agents.budget import Budget
from runs.agents.settings import AgentSettings
from runs.attempt.back_off import ProviderFailures
from runs.attempt.pacing.settings import Pacing


class Route(models.Model):
    """An agent program with a model, prices and limits, which roles draw by its tier."""

    name = models.CharField(max_length=80, unique=True)
    tier = models.CharField(max_length=80)
    settings = models.JSONField(default=dict, help_text="The keys of [agent].")
    limits = models.JSONField(default=dict, help_text="The keys of [budget]; usd and tokens are for any 24 hours.")
    max_at_once = models.PositiveIntegerField(null=True, blank=True)
    starts_per_minute = models.PositiveIntegerField(null=True, blank=True)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True, help_text="To the model.")
    requests_at_once = models.PositiveIntegerField(null=True, blank=True, help_text="To the model.")

    enabled = models.BooleanField(default=True)
    resting_until = models.DateTimeField(null=True, blank=True)
    reason = models.TextField(blank=True, help_text="Why it rests, or is switched off.")
    failures = models.IntegerField(default=0, help_text="In a row.")
    failed_at = models.DateTimeField(null=True, blank=True, help_text="When the last of them was counted.")
    paid_failures = models.IntegerField(default=0, help_text="Those of them that cost something.")
    paid_at = models.DateTimeField(null=True, blank=True, help_text="When the last of those was counted.")

    class Meta:
        ordering = ["tier", "id"]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def columns(agent: AgentSettings, budget: Budget) -> dict[str, Any]:
        """The columns that hold a route's agent and budget."""
        return {"settings": stored.to_stored(agent), "limits": stored.to_stored(budget)}

    @staticmethod
    def failure_columns(failures: ProviderFailures) -> dict[str, Any]:
        """The columns that hold its provider's failures in a row."""
        return {
            "failures": failures.count,
            "failed_at": failures.counted_at,
            "paid_failures": failures.paid,
            "paid_at": failures.paid_at,
        }

    @classmethod
    def switched_columns(cls, *, on: bool, reason: str = "") -> dict[str, Any]:
        """The columns of a route that a person has switched. Its rest is over, and its failures are forgotten."""
        return {"enabled": on, "reason": reason, "resting_until": None, **cls.failure_columns(ProviderFailures())}

    @property
    def provider_failures(self) -> ProviderFailures:
        return ProviderFailures(
            count=self.failures, counted_at=self.failed_at, paid=self.paid_failures, paid_at=self.paid_at
        )

    @cached_property
    def agent(self) -> AgentSettings:
        return stored.from_stored(AgentSettings, self.settings)

    @cached_property
    def budget(self) -> Budget:
        return stored.from_stored(Budget, self.limits)

    @property
    def status(self) -> str:
        if not self.enabled:
            return "off"
        return "resting" if self.resting_until and self.resting_until > timezone.now() else "up"

    @property
    def warning(self) -> str:
        """Why its caps in dollars may not hold."""
        return self.agent.price_doubt(self.budget.whole & self.budget.each) or ""

    @property
    def request_load(self) -> str:
        """How its requests stand against their limits just now, in words. Empty if they have none."""
        places = RequestPlace.objects.filter(route=self.name)
        alive = places.alive(Now())
        parts = []
        if self.requests_at_once:
            parts.append(f"{alive.filter(is_held=True).count()} of {self.requests_at_once:,} at once")
        if self.requests_per_minute:
            parts.append(f"{places.in_the_minute(Now()).count():,} of {self.requests_per_minute:,} in the last minute")
        if parts and (waiting := alive.filter(is_held=False).count()):
            parts.append(f"{waiting} waiting")
        return " · ".join(parts)

    def pacing(self, attempt: int | None = None) -> Pacing | None:
        """For the `Allowance` of an agent on this route. None if its requests have no limit."""
        if self.requests_per_minute is None and self.requests_at_once is None:
            return None
        return Pacing(route=self.name, attempt=attempt)

    def serving(self, role: dict[str, Any]) -> AgentSettings:
        """The route's agent with a role's own keys, such as its sandbox, laid over it."""
        env = self.agent.env | role.get("env", {})
        return stored.restore(AgentSettings, {**dict(self.agent), **role, "env": env})
