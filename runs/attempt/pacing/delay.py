"""What an agent's waiting for places means for its attempt: for its time limits, its page and its ending."""

import math
import time

from runs.agents.failures import Failure, Fault
from runs.attempt.pacing.settings import Pacing
from runs.attempt.pacing.tickets import FOR_THE_PACER, Tickets
from runs.attempt.waiting import Wait, show_wait
from runs.durations import format_duration
from runs.files.documents import now
from runs.outages import outage_limit
from runs.process.shell import CommandResult

# In seconds.
_SHOWN_AFTER = 0.5
_WORTH_A_NOTE = 5
_LONG_WITHOUT_A_PACER = 60


class PacingDelay:
    """Adds up the waiting, each time that the shell looks in on the agent."""

    def __init__(self, pacing: Pacing, tickets: Tickets) -> None:
        self.waited = 0.0
        self.stood_still = 0.0
        self._pacing = pacing
        self._tickets = tickets
        self._limit = outage_limit()
        self._looked_at: float | None = None
        self._without_a_pacer = 0.0
        self._had_given_up = False
        self._shown = Wait()
        self._shown_at = -math.inf

    def look(self) -> str | None:
        """Count the time since the last look, and return why the agent must end, if it must."""
        at = time.monotonic()
        passed = at - (self._looked_at or at)
        self._looked_at = at
        self._had_given_up = self._tickets.last_was_given_up
        tickets = self._tickets.open
        waiting = [ticket for ticket in tickets if not ticket.held.is_set()]
        if waiting:
            self.waited += passed
        if waiting and len(waiting) == len(tickets):
            self.stood_still += passed
        what = next((ticket.what for ticket in waiting if at - ticket.since >= _SHOWN_AFTER), "")
        self._without_a_pacer = self._without_a_pacer + passed if what == FOR_THE_PACER else 0
        self._show(Wait(what=what, is_long=self._without_a_pacer >= _LONG_WITHOUT_A_PACER), at)
        return self._stop_reason()

    def close(self) -> None:
        self._show(Wait(), time.monotonic())

    def fault(self, result: CommandResult, told: Fault | None) -> Fault | None:
        """The fault that the program told of, unless it was the waiting that ended the run.

        A program that gives up waiting calls that a timeout, which would pass for an outage at the provider.
        """
        may_have_timed_out = told.failure is Failure.PROVIDER_ERROR if told else bool(result.code)
        # An agent that Pawl ends hangs up too, and so is judged by how it stood before.
        gave_up = self._had_given_up if result.code is None else self._tickets.last_was_given_up
        if self.stood_still >= self._limit:
            words = f"the agent {self._too_long}"
        elif may_have_timed_out and gave_up:
            words = f"the agent's program gave up waiting for a place on the route {self._pacing.route}"
        else:
            return told
        remedy = "Raise that route's requests_per_minute or requests_at_once, or lower its max_at_once"
        return Fault(Failure.RATE_LIMITED, f"{words}. {remedy}")

    def summary(self, result: CommandResult) -> str:
        """What people should know of the run's pacing, if anything."""
        route = self._pacing.route
        if result.ok and not self._tickets.served:
            return f"The agent sent no request through the proxy of the route {route}. Any that it made were not paced."
        if self.waited >= _WORTH_A_NOTE:
            return f"The agent waited {format_duration(round(self.waited))} for places on the route {route}."
        return ""

    @property
    def _too_long(self) -> str:
        return f"waited {format_duration(self._limit)} in all for places on the route {self._pacing.route}"

    def _stop_reason(self) -> str | None:
        if self._tickets.are_revoked:
            return "lost its places, since its attempt was given up"
        if self._pacing.deadline and now() >= self._pacing.deadline:
            self.stood_still = 0  # so that it runs out of time, as it would have without waiting
        return self._too_long if self.stood_still >= self._limit else None

    def _show(self, wait: Wait, at: float) -> None:
        """A wait is written again each second, since another lane's may have ended."""
        if wait != self._shown or (wait.what and at - self._shown_at >= 1):
            show_wait(wait)
            self._shown = wait
            self._shown_at = at
