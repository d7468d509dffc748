"""Properties of the parsers that are Pawl's own."""

import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from runs.card.settings.spec import CardSpec
from runs.durations import format_duration, parse_duration
from runs.experiment.settings.schedule import parse_deadline
from runs.globs import Globs
from runs.process.placeholders import fill, plain_path

quick = settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
UNITS = {"ms": 0.001, "s": 1, "Sec": 1, "m": 60, "minutes": 60, "h": 3600, "HOURS": 3600, "d": 86400}
SPACE = st.sampled_from(["", " ", "\u00a0"])
STARTS = st.datetimes(datetime(2020, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
PATHS = ["/".join(parts) for depth in (1, 2, 3) for parts in product(["a", "b", "ab", "a.py", "b.md"], repeat=depth)]
PATHS = [path for path in PATHS if "." not in path.rpartition("/")[0]]  # a name with a suffix is taken for a file
SEGMENTS = ["a", "b", "ab", "*", "**", "a*", "*b", "?", "[ab]", "[!a]", "{a,b}"]
GLOBS = st.builds(
    lambda folders, last: "/".join([*folders, last]),
    st.lists(st.sampled_from(SEGMENTS), max_size=2),
    st.sampled_from([*SEGMENTS, "*.py", "*.md", "a.py", "a/", "*/"]),
)


def jumbles(*words):
    return st.lists(st.sampled_from(words) | st.sampled_from("\0\n٣é+Z"), max_size=6).map("".join)


@quick
@given(st.lists(st.tuples(st.integers(1, 9999), SPACE, st.sampled_from(list(UNITS)), SPACE), min_size=1, max_size=3))
def test_a_duration_is_the_sum_of_its_terms(terms):
    text = "".join(f"{tenths / 10:g}{gap}{unit}{after}" for tenths, gap, unit, after in terms)
    assert parse_duration(text) == pytest.approx(sum(tenths / 10 * UNITS[unit] for tenths, _, unit, _ in terms))


@quick
@given(st.floats(0.1, 3e9))
def test_a_duration_reads_back_as_it_is_shown(seconds):
    assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.05)


@quick
@given(jumbles("1", "0", "9" * 30, ".", ",", "-", "h", "m", " ", ":", "pm", "today", "tomorrow", "9999-12-31", "T"))
def test_any_text_is_a_time_or_a_refusal_that_quotes_it(text):
    for parse in (parse_duration, lambda text: parse_deadline(text, datetime.now(UTC)).timestamp()):
        try:
            outcome = isinstance(parse(text), float)
        except ValueError as error:
            outcome = repr(text) in str(error)
        assert outcome


@quick
@given(STARTS, st.integers(0, 23), st.integers(0, 59), st.booleans())
def test_a_time_of_day_is_its_next_coming(utc, start, hour, minute, is_american):
    text = f"{hour % 12 or 12}:{minute:02} {'PM' if hour > 11 else 'am'}" if is_american else f"{hour}:{minute:02}"
    end = parse_deadline(text, start)
    assert (end.hour, end.minute, start < end <= start + timedelta(days=1)) == (hour, minute, True)
    assert parse_deadline(f"tomorrow {text}", start).date() == start.date() + timedelta(days=1)


@quick
@given(STARTS, st.integers(-47, 47), st.sampled_from("Tt "))
def test_a_timestamp_is_the_same_moment_in_any_zone(moment, half_hours, separator):
    text = moment.astimezone(timezone(timedelta(minutes=30 * half_hours))).isoformat(separator)
    assert parse_deadline(text, datetime.now(UTC)) == moment


@quick
@given(GLOBS)
def test_a_glob_means_what_its_spelt_out_forms_mean_to_fnmatch(glob):
    forms = {glob.rstrip("/")}
    for short, spelt in [("{a,b}", ("a", "b")), ("**/", ("", "*/"))] * 3:
        forms = {form.replace(short, one, 1) for form in forms for one in spelt}
    if glob.endswith("/") or not {"*", "?"} & set(glob.rpartition("/")[2]):
        forms |= {f"{form}/*" for form in forms}
    matches = Globs([glob]).match
    assert list(filter(matches, PATHS)) == [path for path in PATHS if any(fnmatchcase(path, form) for form in forms)]


@quick
@given(st.text("ab[]{},!é .-", min_size=1, max_size=8).filter(lambda name: name == name.strip(" .")))
def test_a_folders_own_name_matches_all_below_it_and_nothing_beside_it(name):
    matches = Globs([f"./src/{name}/"]).match
    assert [matches(path) for path in (f"src/{name}", f"src/{name}/x/y", f"src/{name}x")] == [True, True, False]


@settings(quick, max_examples=150)
@given(GLOBS, GLOBS)
@example("*b/", "*.py")
@example("[ab]b", "*.py")
def test_lanes_that_are_accepted_share_no_path(one, other):
    with suppress(ValueError):
        CardSpec(key="a", title="A", lanes=[{"id": "x", "paths": [one]}, {"id": "y", "paths": [other]}])
        assert list(filter(Globs([other]).match, filter(Globs([one]).match, PATHS))) == []


@quick
@given(st.lists(st.sampled_from(["{iter}", "${iter}", "{other}", "{a,b}", "{}", "{ iter }", " ", "'", "\\1"])))
def test_only_known_placeholders_are_filled_and_only_once(parts):
    value = "\\1{other}{iter}"
    assert fill("".join(parts), {"iter": value}) == "".join(value if part == "{iter}" else part for part in parts)


@settings(quick, max_examples=20)
@given(st.text("a é'\"$`\\\n*;#{}", min_size=1, max_size=6))
def test_a_placeholder_works_bare_and_in_quotes_whatever_the_path_holds(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("place") / name
    folder.mkdir()
    (folder / "f").write_text("x")
    with plain_path(folder) as path:
        command = fill("""cat {p} "{p}" '{p}'; sh -c 'cat {p}'""", {"p": path / "f"})
        assert subprocess.run(["bash", "-c", command], capture_output=True).stdout == b"xxxx"
