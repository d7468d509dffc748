from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from runs.agents.budget import Budget
from runs.agents.settings import AgentSettings


class Route(models.Model):
    """An agent program with a model, prices and limits, which roles draw by its tier."""

    name = models.CharField(max_length=80, unique=True)
    tier = models.CharField(max_length=80)
    settings = models.JSONField(default=dict, help_text="The keys of [agent].")
    limits = models.JSONField(default=dict, help_text="The keys of [budget]; usd and tokens are for any 24 hours.")
    max_at_once = models.PositiveIntegerField(null=True, blank=True)
    starts_per_minute = models.PositiveIntegerField(null=True, blank=True)

    enabled = models.BooleanField(default=True)
    resting_until = models.DateTimeField(null=True, blank=True)
    reason = models.TextField(blank=True, help_text="Why it rests, or is switched off.")
    failures = models.IntegerField(default=0, help_text="In a row.")

    class Meta:
        ordering = ["tier", "id"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def agent(self) -> AgentSettings:
        return AgentSettings.model_validate(self.settings)

    @cached_property
    def budget(self) -> Budget:
        return Budget.model_validate(self.limits)

    @property
    def status(self) -> str:
        if not self.enabled:
            return "off"
        return "resting" if self.resting_until and self.resting_until > timezone.now() else "up"

    def serving(self, role: dict[str, Any]) -> AgentSettings:
        """With the role's own keys, such as its sandbox, laid over the route's."""
        env = self.settings.get("env", {}) | role.get("env", {})
        return AgentSettings.model_validate({**self.settings, **role, "env": env})
