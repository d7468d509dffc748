from datetime import UTC, datetime

import pytest

from runs.agents.failures import classify, limit_in

NOW = datetime(2030, 1, 10, 12, tzinfo=UTC)
SIGN_IN_RACE = (
    "Failed to refresh OAuth token: another Claude Code process is refreshing it or exited mid-refresh. This is "
    "usually transient; retry in a minute, and if it persists close other Claude Code processes or sign in again"
)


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
    assert limit_in('Changes:\n- "You\'re out of credits" is now shown in red.') is None


@pytest.mark.parametrize(
    ("words", "status", "failure"),
    [
        ("There's an issue with the selected model (opus-9). It may not exist", 404, "unknown_model"),
        ("unexpected status 400: The requested model 'gpt-9' does not exist.", None, "unknown_model"),
        ("Not logged in · Please run /login", None, "auth"),
        ("Too many requests for this API key", 429, "rate_limited"),
        ("insufficient_quota", 429, "out_of_credit"),
        ("The authentication service is down", 503, "provider_error"),
        ("Overloaded", 529, "provider_error"),
        ("Request Timeout", 408, "provider_error"),
        ("unexpected status 502 Bad Gateway", None, "provider_error"),
        ("Selected model is at capacity. Please try a different model.", None, "provider_error"),
        ("stream disconnected before completion: error sending request", None, "provider_error"),
        ("API Error: Request timed out.", None, "provider_error"),
        ("getaddrinfo ENOTFOUND api.example.com", None, "provider_error"),
        (SIGN_IN_RACE, None, "provider_error"),
        (SIGN_IN_RACE, 401, "provider_error"),
        ("Missing environment variable: `OPENAI_API_KEY`.", None, "auth"),
        ("Missing environment variable: `TOKEN`.", None, "auth"),
        ("You have reached your API usage limits. You will regain access on 2030-02-01.", 400, "rate_limited"),
    ],
)
def test_classes(words, status, failure):
    assert classify(words, status).failure == failure


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("Prompt is too long", None),
        ("PROMPT IS TOO LONG: 210000 tokens > 200000 maximum", 400),
        ("Input is too long for requested model.", 500),
        ("Codex ran out of room in the model's context window. Start a new thread.", None),
        ("stream disconnected before completion: Your input exceeds the context window of this model.", None),
        ("The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).", 400),
        ("API Error: 400 messages.3: `tool_use` ids were found without `tool_result` blocks", None),
        ("Invalid value for 'timeout' (server_error)", 400),
        ("Conflict", 409),
        ("unexpected status 413 Payload Too Large", None),
        ("API Error: Request rejected (422)", None),
        ("Something that nobody has seen before", None),
    ],
)
def test_what_is_no_outage_and_has_no_known_remedy_is_the_agents_own_failure(words, status):
    assert classify(words, status) is None


@pytest.mark.parametrize(
    ("words", "failure"),
    [
        ("You're out of extra usage", "out_of_credit"),
        ("You're out of extra usage · resets 2am (Europe/Berlin)", "rate_limited"),
        ("You're out of usage credits. Run /usage-credits to keep using Opus.", "out_of_credit"),
        ("Your organization is out of usage credits for Claude Code · Add credits", "out_of_credit"),
        ("You've hit your monthly spend limit · raise it in the settings", "out_of_credit"),
        ("You've hit your org's monthly usage limit", "out_of_credit"),
        ("You've hit your org's monthly usage limit · resets Feb 1", "rate_limited"),
        ("Your workspace is out of credits. Add credits to continue.", "out_of_credit"),
        ("You hit your spend cap set in your workspace. Increase your spend cap to continue.", "out_of_credit"),
        ("To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.", "out_of_credit"),
        ("You've hit your usage limit. Upgrade to Plus to continue using Codex, or try again later.", "rate_limited"),
    ],
)
def test_an_empty_account_is_waited_for_only_if_it_fills_again_by_itself(words, failure):
    assert limit_in(words).failure == failure
    for status in (None, 400, 429):
        assert classify(words, status).failure == failure


@pytest.mark.usefixtures("utc")
@pytest.mark.parametrize(
    ("now", "words", "reset"),
    [
        ("2030-01-10T12:00", "resets Mon 12:00am", "2030-01-14T00:00"),  # said on a Thursday
        ("2030-01-10T12:00", "resets Thursday at 3pm", "2030-01-10T15:00"),
        ("2030-01-10T12:00", "resets Thu 9am", "2030-01-17T09:00"),
        ("2030-01-10T23:30", "resets Fri 9am (Asia/Tokyo)", "2030-01-11T00:00"),
        ("2030-01-10T12:00", "resets Mon, Jan 21, 9am", "2030-01-21T09:00"),
        ("2030-01-10T08:00", "resets tomorrow at 9am", "2030-01-11T09:00"),
        ("2030-01-10T12:00", "resets 3pm · run /upgrade", "2030-01-10T15:00"),
        ("2030-01-10T12:00", "try again in 1 hour and 5 minutes", "2030-01-10T13:05"),
        ("2030-01-10T12:00", "You will regain access on 2030-02-01 at 00:00 UTC.", "2030-02-01T00:00"),
        ("2029-12-29T12:00", "resets Jan 2, 9am", "2030-01-02T09:00"),
        ("2029-12-29T12:00", "resets Jan 2 at 9am (Europe/Berlin)", "2030-01-02T08:00"),
        ("2030-01-01T00:30", "resets Dec 31, 11pm", None),
        ("2030-01-10T00:02", "resets 11:59pm", None),
        # New York's clocks go back from 2:00 to 1:00 at 06:00 UTC.
        ("2030-11-03T05:10", "resets 1:45am (America/New_York)", "2030-11-03T05:45"),
        ("2030-11-03T05:50", "resets 1:15am (America/New_York)", "2030-11-03T06:15"),
        ("2030-11-03T06:30", "resets 1:45am (America/New_York)", "2030-11-03T06:45"),
        ("2030-11-02T20:00", "resets 9am (America/New_York)", "2030-11-03T14:00"),
    ],
)
def test_a_reset_time_is_the_next_that_its_words_can_mean(now, words, reset):
    fault = limit_in(f"You've hit your limit · {words}")
    found = fault.reset(datetime.fromisoformat(f"{now}Z"))
    assert found == (reset and datetime.fromisoformat(f"{reset}Z"))
