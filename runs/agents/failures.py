"""Telling a provider's failure from the agent's own, and when it will have passed."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

from runs.durations import parse_duration


class Failure(StrEnum):
    AUTH = "auth"
    OUT_OF_CREDIT = "out_of_credit"
    RATE_LIMITED = "rate_limited"
    PROVIDER_ERROR = "provider_error"
    UNKNOWN_MODEL = "unknown_model"


# The failures that no wait will mend.
REMEDIES = {
    Failure.AUTH: "Sign the agent program in again, or correct its API key",
    Failure.OUT_OF_CREDIT: "Add credit to the provider's account",
    Failure.UNKNOWN_MODEL: "Correct the agent's model",
}
_CAUSES = {
    Failure.AUTH: "the provider refused the sign-in",
    Failure.OUT_OF_CREDIT: "the provider's account is out of credit",
    Failure.RATE_LIMITED: "the provider's limit was reached",
    Failure.PROVIDER_ERROR: "the provider failed",
    Failure.UNKNOWN_MODEL: "the provider doesn't know the model",
}
# In order: a plan's limit also offers credits for sale, and an empty account may answer 429.
_SIGNS = {
    Failure.RATE_LIMITED: r"usage limit|hit your \w* ?limit|daily quota",
    Failure.OUT_OF_CREDIT: r"credit balance|billing_error|insufficient_quota|quota exceeded\. check your plan",
    Failure.UNKNOWN_MODEL: r"model_?not_?found|(unknown|invalid) model|model\b.{0,80}\b(not (exist|found|supported))",
    Failure.AUTH: r"api key|unauthori[sz]ed|authenticat|not logged in|/login|sign in again",
}
_STATUSES = {
    401: Failure.AUTH,
    402: Failure.OUT_OF_CREDIT,
    403: Failure.AUTH,
    404: Failure.UNKNOWN_MODEL,
    429: Failure.RATE_LIMITED,
}
# Anchored, so that an agent who writes about limits is not taken for one who has met one.
_LIMIT = re.compile(
    r"\W*(?:error:\s*)?(?:Claude AI usage limit reached|You.ve hit your (?:\w+ )?limit|Usage limit reached for )", re.I
)
_JUST_PASSED = timedelta(minutes=10)


@dataclass(frozen=True)
class Fault:
    failure: Failure
    words: str
    resets_at: datetime | None = None  # where the program gave it as data, not in words

    def __str__(self) -> str:
        return f"{_CAUSES[self.failure]}: {self.words[:1000]}"

    def reset(self, now: datetime) -> datetime | None:
        """When the provider says that it will serve again, if that is still to come."""
        found = self.resets_at or _reset_in_words(self.words, now)
        return found if found and found > now else None


def classify(words: str, status: int | None = None) -> Fault:
    """For an error that is known to come from the provider."""
    if status is None and (found := re.search(r"\b(?:status|code|error)\W{1,3}([45][0-9]{2})\b", words, re.I)):
        status = int(found[1])
    if status and status >= 500:
        return Fault(Failure.PROVIDER_ERROR, words)
    signs = [failure for failure, sign in _SIGNS.items() if re.search(sign, words[:2000], re.I)]
    if status == 429 and Failure.OUT_OF_CREDIT not in signs:
        return Fault(Failure.RATE_LIMITED, words)
    guess = Failure.RATE_LIMITED if re.search("rate.?limit", words, re.I) else Failure.PROVIDER_ERROR
    return Fault(signs[0] if signs else _STATUSES.get(status or 0, guess), words)


def is_the_agents_own(words: str) -> bool:
    """The provider's refusal of a conversation that grew too long would be the same after any wait."""
    return bool(re.search(r"prompt is too long|context (window|length)|exceeds the maximum number of tokens", words))


def limit_in(last_words: str) -> Fault | None:
    """A plan's limit, which some programs print as an ordinary answer and some exit 0 after."""
    lines = last_words.strip().splitlines()[-2:]
    while lines and not _LIMIT.match(lines[0]):
        del lines[0]
    return Fault(Failure.RATE_LIMITED, " ".join(lines)) if lines else None


def _reset_in_words(words: str, now: datetime) -> datetime | None:
    if found := re.search(r"\|([0-9]{10})\b", words):
        return datetime.fromtimestamp(int(found[1]), UTC)
    if found := re.search(r"(?:again|retry|resets?) (?:in|after) ((?:[0-9.]+ ?[a-z]+,? ?)+)", words, re.I):
        with suppress(ValueError):
            return now + timedelta(seconds=parse_duration(found[1].replace(",", " ")))
    found = re.search(r"(?:again at|resets(?: at| on)?) ([^(\n]{1,60}?)\s*(?:\(([\w/+-]+)\)|\.\s|\.?$)", words, re.M)
    if not found:
        return None
    import dateparser

    zone = None
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(found[2]) if found[2] else None
    today = now.astimezone(zone).replace(tzinfo=None)
    when = dateparser.parse(found[1], languages=["en"], settings={"RELATIVE_BASE": today})
    if when is None:
        return None
    when = when if when.tzinfo else when.replace(tzinfo=zone)
    # A bare time of day that is past means tomorrow, unless it has only just passed: providers round it down.
    if _JUST_PASSED < now - when.astimezone(UTC) < timedelta(days=1):
        when += timedelta(days=1)
    return when.astimezone(UTC)
