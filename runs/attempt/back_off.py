"""What a provider's failure means for the next attempt. Decisions only: no clock, file or process."""

from datetime import datetime, timedelta
from typing import Any

from pydantic import model_validator

from runs.agents.failures import REMEDIES, Failure
from runs.agents.usage import Charge, Spend
from runs.files.documents import Document, Moment

MOST_FAILURES = 16  # in a row. The waits between them add up to an hour and a half
MOST_PAID_FAILURES = 3
_RESETS_BELIEVED = 3  # after so many, a named time can't shorten the wait
_FIRST_WAIT = 5
_LONGEST_WAIT = 600


class ProviderFailures(Document):
    """A provider's failures since it last served an attempt. Those of attempts that ran side by side count as one."""

    count: int = 0
    counted_at: Moment | None = None
    paid: int = 0  # how many of them cost something
    paid_at: Moment | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_count(cls, data: Any) -> Any:
        """Earlier releases stored only the count."""
        return {"count": data} if isinstance(data, int) else data

    def plus_one(self, *, was_paid: bool, began_at: datetime, now: datetime) -> "ProviderFailures":
        """With the failure of an attempt that ran from `began_at` until `now`."""
        more = self.model_copy()
        if self.counted_at is None or began_at >= self.counted_at:
            more.count += 1
            more.counted_at = now
        if was_paid and (self.paid_at is None or began_at >= self.paid_at):
            more.paid += 1
            more.paid_at = now
        return more

    @property
    def too_many(self) -> str | None:
        """Why the provider is given up, if it is."""
        if self.paid >= MOST_PAID_FAILURES:
            return f"{self.count} failures in a row, of which {self.paid} were paid for"
        if self.count >= MOST_FAILURES:
            return f"{self.count} failures in a row"
        return None


def was_paid(spend: Spend) -> bool:
    """Whether a run counts toward the caps, by its own figures or by what stands in for them."""
    return spend.charged != Charge()


def next_try(
    failure: Failure, resets_at: datetime | None, failures: ProviderFailures, now: datetime
) -> datetime | None:
    """When to call on the provider again, after these failures. None if a person must look first."""
    return None if failures.too_many else retry_at(failure, resets_at, failures.count, now)


def retry_at(failure: Failure, resets_at: datetime | None, failures_in_a_row: int, now: datetime) -> datetime | None:
    """When the failure may have passed. None if no wait will mend it."""
    if failure in REMEDIES:
        return None
    backed_off = now + back_off(failures_in_a_row)
    if resets_at is None:
        return backed_off
    return resets_at if failures_in_a_row <= _RESETS_BELIEVED else max(resets_at, backed_off)


def remedy(failure: Failure) -> str:
    """What a person can do once the provider is no longer tried."""
    return REMEDIES.get(failure, "See that the provider is serving again")


def back_off(failures_in_a_row: int) -> timedelta:
    """The wait where the provider names no time. It doubles with each failure, up to a limit."""
    doublings = min(failures_in_a_row - 1, 10)
    return timedelta(seconds=min(_FIRST_WAIT * 2**doublings, _LONGEST_WAIT))
