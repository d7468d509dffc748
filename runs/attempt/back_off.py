"""What a provider's failure means for the next attempt. Decisions only: no clock, file or process."""

from datetime import datetime, timedelta

from runs.agents.failures import REMEDIES, Failure

_FIRST_WAIT = 5
_LONGEST_WAIT = 600


def retry_at(failure: Failure, resets_at: datetime | None, failures_in_a_row: int, now: datetime) -> datetime | None:
    """When to call on the provider again. None if no wait will mend it, so that a person must."""
    if failure in REMEDIES:
        return None
    return resets_at or now + back_off(failures_in_a_row)


def back_off(failures_in_a_row: int) -> timedelta:
    """The wait where the provider names no time. It doubles with each failure, up to a limit."""
    doublings = min(failures_in_a_row - 1, 10)
    return timedelta(seconds=min(_FIRST_WAIT * 2**doublings, _LONGEST_WAIT))
