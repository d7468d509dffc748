"""`[issues]` and `[[schedules]]` in the project file."""

from datetime import datetime

import pytest

from runs.errors import ConfigError
from runs.project.arrivals import Timing
from runs.project.file import parse_project, read_settings

BOTH = 'gate = "g"\n[issues]\nlabel = "pawl"\n\n[[schedules]]\ncron = "@daily"\nmission = "./m.toml"\n'


def test_runs_inherit_none_of_it():
    assert parse_project(BOTH, "p.toml") == {"gate": "g"}


def test_a_file_from_windows_reads_the_same(lab):
    lab.write({".pawl/project.toml": "\ufeff" + BOTH.replace("\n", "\r\n")})
    settings = read_settings(lab.repo)
    assert settings.label == "pawl"
    assert [(each.cron, each.timezone, each.work) for each in settings.schedules] == [
        ("0 0 * * *", "UTC", ("mission", "m.toml"))
    ]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('cron = "61 * * * *"\nwatch = "x"', "schedules 2.cron: '61 * * * *' has a bad minute."),
        ('cron = "0 0 31 2 *"\nwatch = "x"', "schedules 2.cron: '0 0 31 2 *' has a bad day-of-month."),
        ('cron = "* * */20 * 1L"\nwatch = "x"', "schedules 2.cron: '* * */20 * 1L' matches no day."),
        ('cron = "* * * * * *"\nwatch = "x"', "schedules 2.cron: '* * * * * *' doesn't have five fields."),
        ('cron = "nightly"\nwatch = "x"', "schedules 2.cron: 'nightly' doesn't have five fields."),
        ('watch = "x"', "schedules 2.cron: missing."),
        ('cron = "@daily"\ntimezone = "Mars/Base"\nwatch = "x"', "schedules 2.timezone: 'Mars/Base' is no time zone."),
        ('cron = "@daily"\ntimezone = "Europe"\nwatch = "x"', "schedules 2.timezone: 'Europe' is no time zone."),
        ('cron = "@daily"\ntimezone = ""\nwatch = "x"', "schedules 2.timezone: '' is no time zone."),
        ('cron = "@daily"', "schedules: the one for '0 0 * * *' starts nothing."),
        (
            'cron = "@daily"\nwatch = "x"\nmission = "m"',
            "schedules: the one for '0 0 * * *' has both mission and",
        ),
        ('cron = "@daily"\nmission = " "', "schedules 2.mission: ' ' is no name."),
        ('cron = "@daily"\ntimzone = "UTC"', "unknown key 'timzone' in [schedules]. Did you mean 'timezone'?"),
    ],
)
def test_a_bad_schedule_is_named(keys, words):
    with pytest.raises(ConfigError) as raised:
        parse_project(f"{BOTH}[[schedules]]\n{keys}", "p.toml")
    assert str(raised.value).startswith(f"p.toml: {words}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[issues]\nlabel = ""', "issues.label: '' is no name."),
        ("[issues]", "issues.label: missing."),
        ('[issues]\nlabels = ["a"]', "unknown key 'labels' in [issues]. Did you mean 'label'?"),
        ('[schedules]\ncron = "@daily"', "schedules: is a list. Write [[schedules]]"),
    ],
)
def test_a_bad_table_is_named(text, words):
    with pytest.raises(ConfigError) as raised:
        parse_project(text, "p.toml")
    assert str(raised.value).startswith(f"p.toml: {words}")


# Berlin's clocks go from 02:00 to 03:00 at 01:00 UTC on 29 March 2026, and back at 01:00 UTC on 25 October.
@pytest.mark.parametrize(
    ("cron", "after", "times"),
    [
        ("0 9 * * *", "03-28 00:00", ["03-28 08:00", "03-29 07:00"]),
        ("30 2 * * *", "03-28 12:00", ["03-29 01:00", "03-30 00:30"]),
        ("30 2 * * *", "10-24 12:00", ["10-25 00:30", "10-26 01:30"]),
        ("30 2 * * *", "10-25 01:10", ["10-26 01:30"]),
        ("30 * * * *", "10-25 00:00", ["10-25 00:30", "10-25 01:30", "10-25 02:30"]),
        ("* * * * *", "10-25 00:58", ["10-25 00:59", "10-25 01:00", "10-25 01:01"]),
    ],
)
def test_a_time_that_is_skipped_or_comes_twice_fires_once(cron, after, times):
    timing = Timing(cron=cron, timezone="Europe/Berlin")
    moment = datetime.fromisoformat(f"2026-{after}Z")
    found = []
    for _ in times:
        moment = timing.next_after(moment)
        found.append(f"{moment:%m-%d %H:%M}")
    assert found == times
