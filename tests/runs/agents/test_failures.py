from datetime import UTC, datetime

import pytest

from runs.agents.failures import classify, limit_in

NOW = datetime(2030, 1, 10, 12, tzinfo=UTC)


@pytest.mark.usefixtures("utc")
@pytest.mark.parametrize(
    ("words", "reset"),
    [
        ("Claude AI usage limit reached|1894280400", "2030-01-10T13:00"),
        ("You've hit your limit · resets 2am (Europe/Berlin)", "2030-01-11T01:00"),
        ("You've hit your weekly limit · resets Jan 14, 9am (America/New_York)", "2030-01-14T14:00"),
        ("You\u2019ve hit your usage limit. Upgrade or try again at 12:35 PM.", "2030-01-10T12:35"),
        ("You\u2019ve hit your usage limit. Upgrade or try again at 11:30 AM.", "2030-01-11T11:30"),
        ("You\u2019ve hit your usage limit. Try again at Jan 12th, 2030 1:05 PM.", "2030-01-12T13:05"),
        ("ERROR: You've hit your usage limit. Try again in 2 days 17 hours 14 minutes.", "2030-01-13T05:14"),
        ("Usage limit reached for gemini-2.5-pro.\nAccess resets at 3:45 PM GMT+1.", "2030-01-10T14:45"),
        ("You've hit your usage limit. Try again at 11:59 AM.", None),
        ("You've hit your limit · resets whenever (Nowhere/Land)", None),
    ],
)
def test_a_plans_limit_is_recognised_with_its_reset_time(words, reset):
    fault = limit_in(f"Working.\n{words}\n")
    assert fault.failure == "rate_limited"
    assert fault.reset(NOW) == (reset and datetime.fromisoformat(reset).replace(tzinfo=UTC))


def test_an_agent_that_writes_about_limits_has_not_met_one():
    assert limit_in('I now show "You\'ve hit your limit" when the rate limit returns 429.') is None


@pytest.mark.parametrize(
    ("words", "status", "failure"),
    [
        ("There's an issue with the selected model (opus-9). It may not exist", 404, "unknown_model"),
        ("unexpected status 400: The requested model 'gpt-9' does not exist.", None, "unknown_model"),
        ("Not logged in · Please run /login", None, "auth"),
        ("Too many requests for this API key", 429, "rate_limited"),
        ("insufficient_quota", 429, "out_of_credit"),
        ("The authentication service is down", 503, "provider_error"),
    ],
)
def test_classes(words, status, failure):
    assert classify(words, status).failure == failure
