import pytest

from runs.scoring.parse import NoScoreError, Parser

REGEX = {"kind": "regex", "pattern": r"ms=(\S+)"}


def jq(path):
    return {"kind": "jq", "path": path}


@pytest.mark.parametrize(
    ("parser", "output", "score"),
    [
        ({}, " -1.5e3\r\n", -1500),
        ({}, "\x1b[32m7\x1b[0m", 7),
        (REGEX, "warming up\nms=12.5\nms=3", 12.5),
        (jq(".a.b"), '{"a": {"b": 2}}', 2),
        (jq("$.a[1].b"), '{"a": [0, {"b": 0.5}]}', 0.5),
        (jq(".[0]"), "[4]", 4),
        (jq("."), "4", 4),
    ],
)
def test_scores(parser, output, score):
    assert Parser(**parser).score(output) == score


@pytest.mark.parametrize(
    ("parser", "output", "words"),
    [
        ({}, "", "not a number"),
        ({}, "1,234", "'1,234' is not a number"),
        ({}, "1\n2", "not a number"),
        ({}, "1e999", "not a finite number"),
        (REGEX, "ms=nan", "not a finite number"),
        (REGEX, "s=1", "nothing in its output matches"),
        (jq(".a"), '{"a": NaN}', "not a finite number"),
        (jq(".a"), '{"a": true}', "'true' is not a number"),
        (jq(".a"), '{"b": 1}', "no values at .a"),
        (jq(".a"), '"text"', "no values at .a"),
        (jq("$[*]"), "[1, 2]", "2 values"),
        (jq(".a"), "loading\n{}", "not JSON"),
    ],
)
def test_failures_say_why(parser, output, words):
    with pytest.raises(NoScoreError, match=words):
        Parser(**parser).score(output)


@pytest.mark.parametrize(("printed", "value"), [("10,790.35", 10790.35), ("1,234,567", 1234567), ("-1,000.5", -1000.5)])
def test_commas_that_can_only_mark_thousands_are_read(printed, value):
    reading = Parser(kind="regex", pattern=r"bench: (\S+)").read(f"bench: {printed} ns/iter (+/- 218.25)")
    assert reading.value == value
    assert reading.unit == "ns/iter"


@pytest.mark.parametrize("printed", ["31,659", "31,659 ops/sec", "0,5"])
def test_a_comma_that_may_mark_decimals_is_refused_with_both_remedies(printed):
    with pytest.raises(NoScoreError, match=r"tr -d ,.*tr , \."):
        Parser().score(printed)


@pytest.mark.parametrize("number", ["9.5e-05", "1,234.5"])
def test_a_pattern_that_takes_only_part_of_a_number_gives_no_score(number):
    with pytest.raises(NoScoreError, match="takes only"):
        Parser(kind="regex", pattern="ms=([0-9.]+)").score(f"ms={number}")
