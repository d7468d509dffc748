import pytest

from runs.durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("1h30m", 5400),
        (" 1h 30m ", 5400),
        ("2 Hours", 7200),
        ("1.5h", 5400),
        ("500ms", 0.5),
        ("1d", 86400),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "5", "1h30", "-5m", "1,5h", "5 parsecs", "5M", "0s", "9" * 400 + "s"])
def test_what_is_not_clearly_a_duration_is_refused(text):
    with pytest.raises(ValueError, match=repr(text)):
        parse_duration(text)


@pytest.mark.parametrize(("seconds", "text"), [(0.012, "12ms"), (2.54, "2.5s"), (59.99, "1m"), (5400, "1h 30m")])
def test_formatting(seconds, text):
    assert format_duration(seconds) == text
