"""Telling a provider's failure from the agent's own, and when it will have passed."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from runs.agents.reset_times import names_a_reset, reset_in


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
_TOO_LONG_OR_REFUSED = re.compile(
    r"(prompt|input|conversation|request) (is )?too (long|large)|context[ _](window|length|limit)|contextoverflow"
    r"|exceeds the maximum number of tokens|incomplete response returned",
    re.I,
)
# Two copies of a program share one sign-in, and the other one is renewing it.
_SIGN_IN_RACE = re.compile(r"another [\w ]{0,20}process is refreshing", re.I)
# Money that was set aside is used up. Some of these come back at a stated time, as a plan's limit does.
_ALLOWANCE_SPENT = re.compile(
    r"out of (extra usage|usage|credits)|spend(ing)? (limit|cap)|monthly usage limit|credit limit", re.I
)
# In order: a plan's limit also offers credits for sale, and an empty account may answer 429.
_SIGNS = {
    Failure.RATE_LIMITED: r"usage[ _]limit|hit your \w* ?limit|daily quota|(hour|session|weekly) limit reached",
    Failure.OUT_OF_CREDIT: (
        r"credit balance|billing_error|insufficient[ _](quota|credit|balance|funds)|quota exceeded\. check your plan"
        r"|credits are depleted|upgrade to plus|usage_not_included|(seat type|plan) doesn.t include"
    ),
    Failure.UNKNOWN_MODEL: r"model_?not_?found|(unknown|invalid) model|model\b.{0,80}\b(not (exist|found|supported))",
    Failure.AUTH: (
        r"api[ _-]key|unauthori[sz]ed|authenticat|not logged in|/login|(sign|log) in again"
        r"|missing environment variable"
    ),
}
_STATUSES = {
    401: Failure.AUTH,
    402: Failure.OUT_OF_CREDIT,
    403: Failure.AUTH,
    404: Failure.UNKNOWN_MODEL,
    408: Failure.PROVIDER_ERROR,
    429: Failure.RATE_LIMITED,
}
_STATUS = re.compile(r"\b(?:status|status ?code|code|error|http|rejected)\W{1,3}([45][0-9]{2})\b", re.I)
# These count only where no status says better.
_SIGNS_WITHOUT_STATUS = {
    Failure.RATE_LIMITED: r"rate.?limit|too many requests|resource.(has been )?exhausted",
    Failure.PROVIDER_ERROR: (
        r"overloaded|high (demand|load)|at capacity|capacity is unavailable|server[ _]error|bad gateway"
        r"|(service|temporarily) unavailable|an error occurred while processing your request"
        r"|connection (error|failed|refused|reset|closed|lost|dropped)|(cannot|unable to|failed to) connect"
        r"|network (error|is unreachable)|waiting for network|fetch failed|error sending request"
        r"|socket (hang up|connection)|stream (disconnected|closed|ended)|premature close|timed out|\btimeout\b"
        r"|\bE(CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN|PIPE|(NET|HOST)UNREACH)\b"
    ),
}
# Anchored, so that an agent who writes about limits is not taken for one who has met one.
_LIMIT = re.compile(
    r"[^\w\"'`\u201c]*(?:error:\s*)?(?:Claude (?:AI )?usage limit reached|Usage limit reached for "
    r"|You(?:.ve)? hit your (?:[\w'\u2019]+ ){0,3}(?:limit|spend cap)"
    r"|(?:You.re|Your (?:org|organization|workspace) is) out of (?:extra usage|usage|credits)"
    r"|To use Codex with your ChatGPT plan, upgrade)",
    re.I,
)


@dataclass(frozen=True)
class Fault:
    failure: Failure
    words: str
    resets_at: datetime | None = None  # where the program gave it as data, not in words

    def __str__(self) -> str:
        return f"{_CAUSES[self.failure]}: {self.words[:1000]}"

    def reset(self, now: datetime) -> datetime | None:
        """When the provider says that it will serve again, if that is still to come."""
        found = self.resets_at or reset_in(self.words, now)
        return found if found and found > now else None


def classify(words: str, status: int | None = None, resets_at: datetime | None = None) -> Fault | None:
    """What an error from the provider means.

    None if it is neither an outage, a limit, nor a failure with a known remedy. The run is then the agent's own failed
    run: no wait would help, and what it changed still counts.
    """
    if status is None and (found := _STATUS.search(words)):
        status = int(found[1])
    failure = _failure(words[:2000], status, will_reset=bool(resets_at) or names_a_reset(words))
    if failure is None:
        return None
    return Fault(failure, words, resets_at)


def _failure(words: str, status: int | None, *, will_reset: bool) -> Failure | None:
    if status != 429 and is_the_agents_own(words):
        return None
    if (status and status >= 500) or _SIGN_IN_RACE.search(words):
        return Failure.PROVIDER_ERROR
    if _ALLOWANCE_SPENT.search(words):
        return Failure.RATE_LIMITED if will_reset else Failure.OUT_OF_CREDIT
    sign = _first_sign(_SIGNS, words)
    if status == 429 and sign is not Failure.OUT_OF_CREDIT:
        return Failure.RATE_LIMITED
    if status and status >= 400:
        return sign or _STATUSES.get(status)
    return sign or _first_sign(_SIGNS_WITHOUT_STATUS, words)


def _first_sign(signs: dict[Failure, str], words: str) -> Failure | None:
    return next((failure for failure, sign in signs.items() if re.search(sign, words, re.I)), None)


def is_the_agents_own(words: str) -> bool:
    """The provider's refusal of a conversation that grew too long would be the same after any wait."""
    return bool(_TOO_LONG_OR_REFUSED.search(words))


def limit_in(last_words: str) -> Fault | None:
    """A plan's limit or an empty account, which some programs print as an ordinary answer and some exit 0 after."""
    lines = last_words.strip().splitlines()[-2:]
    while lines and not _LIMIT.match(lines[0]):
        del lines[0]
    return classify(" ".join(lines), 429) if lines else None
