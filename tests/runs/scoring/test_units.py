"""Scores compare in one unit, whichever the scorer prints."""

import hashlib

import pytest

from runs.experiment.settings.objective import Objective
from runs.scoring.parse import NoScoreError, Parser
from runs.scoring.readings import Reading
from runs.scoring.scale import Scale
from runs.scoring.scores import format_roughly

NUMBER_ALONE = Parser(kind="regex", pattern=r"mean: ([0-9.]+)")
WAYS = {
    "the number alone": (NUMBER_ALONE, "warm\nmean: {}\nruns: 5"),
    "the unit too": (Parser(kind="regex", pattern=r"mean: (.+)"), "mean: {}\nruns: 5"),
    "up to a space": (Parser(kind="regex", pattern=r"mean: (\S+)"), "mean: {}\nruns: 5"),
    "float": (Parser(), "{}\n"),
    "metric": (Parser(kind="metric"), "warm\nMETRIC mean={}\n"),
}


def scores(way, *printed, wanted=""):
    parser, template = WAYS[way]
    scale = Scale(wanted)
    return [scale.score(parser.read(template.format(text))) for text in printed]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("850.0 ms", "1.400 s", [850, 1400]),
        ("1.1s", "999ms", [1.1, 0.999]),
        ("900 \N{MICRO SIGN}s", "1.1 msec", [900, 1100]),
        ("2 \N{GREEK SMALL LETTER MU}s", "900 ns", [2, 0.9]),
        ("50 Seconds", "1 minute", [50, 60]),
        ("59.5s", "1m2.5s", [59.5, 62.5]),
        ("0m1.400s", "1h 0min 1s", [1.4, 3601]),
        ("900 KiB", "1.5 MiB", [900, 1536]),
        ("900 kB", "1.5 GB", [900, 1_500_000]),
        ("512 bytes", "2 kb", [512, 2000]),
        ("900 MB/s", "1.2 GB/s", [900, 1200]),
        ("900 Mbps", "1.2 Gbit/s", [900, 1200]),
        ("950 ops/sec", "1.2 Kops/s", [950, 1200]),
        ("950 req/s", "1.2k req/s", [950, 1200]),
        ("2 rows per second", "60 rows/min", [2, 1]),
        ("900 ns/op", "1.5 us/op", [900, 1500]),
        ("900 usec per loop", "1.5 msec per loop", [900, 1500]),
        ("950", "1.2k", [950, 1200]),
        ("900K", "1.2M", [900, 1200]),
        ("900 mJ", "1.2 kJ", [900, 1_200_000]),
        ("900 MHz", "1.2 GHz", [900, 1200]),
        ("2 misses", "1 miss", [2, 1]),
        ("2 Moves", "1 move", [2, 1]),
        ("12.5%", "3 %", [12.5, 3]),
    ],
)
def test_a_later_unit_is_converted_into_the_first(way, first, then, expected):
    assert scores(way, first, then) == expected


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("850 ticks", "2 jiffies"),
        ("850 ms", "2 fortnights"),
        ("850 ms", "2 MB"),
        ("850 ms", "2"),
        ("850", "2 s"),
        ("3 it/s", "2 s/it"),
        ("3 MB/s", "2 MB"),
        ("3 MB", "2 Mb"),
        ("900M", "1.2B"),
    ],
)
def test_a_change_that_cannot_be_converted_is_a_failure(way, first, then):
    with pytest.raises(NoScoreError, match="its unit changed from"):
        scores(way, first, then)


@pytest.mark.parametrize(
    ("wanted", "printed", "expected"),
    [
        ("s", ["850 ms", "1.4 s"], [0.85, 1.4]),
        ("ms", ["850", "1.4 s", "3"], [850, 1400, 3]),
        ("us", ["1500 ns/op"], [1.5]),
        ("points", ["1.2k", "950"], [1200, 950]),
        ("latency", ["850 ms", "1.4 s"], [850, 1400]),
        ("ms", ["850 ok"], [850]),
    ],
)
def test_the_objectives_unit_is_converted_into_or_else_only_labels(wanted, printed, expected):
    assert scores("float", *printed, wanted=wanted) == expected


@pytest.mark.parametrize(("printed", "words"), [(["3 MB"], "objective.unit"), (["3 ms", "2 ticks"], "unit changed")])
def test_the_objectives_unit_excuses_no_other_dimension(printed, words):
    with pytest.raises(NoScoreError, match=words):
        scores("float", *printed, wanted="ms")


@pytest.mark.parametrize(
    ("line", "unit"),
    [
        ("12 ms ± 3 ms", "ms"),
        ("12 ± 0.3 ms", "ms"),
        ("12 [ms]", "ms"),
        ("12ms, at best", "ms"),
        ("12\N{NO-BREAK SPACE}s", "s"),
        ("12\ns", ""),
        ("12 (cached)", ""),
        ("12 max=14", ""),
        ("12 runs: 5", ""),
        ("12 dist/app.js", ""),
        ("12 of 50", ""),
        ("12/50", ""),
        ("12 ab34f", ""),
    ],
)
def test_what_follows_a_number_is_not_always_its_unit(line, unit):
    assert NUMBER_ALONE.read(f"mean: {line}") == Reading(12, unit)


def test_an_objective_without_the_new_keys_keeps_its_fingerprint_and_each_of_them_changes_it():
    def fingerprint(**keys):
        return Objective(command="bench", direction="min", **keys).fingerprint

    assert fingerprint() == hashlib.sha256(b"bench\0min\0float\0\0").hexdigest()
    metrics = [fingerprint(parse={"kind": "metric", **keys}) for keys in ({}, {"name": "a"}, {"file": "a"})]
    assert len({fingerprint(), fingerprint(unit="ms"), *metrics}) == 5


@pytest.mark.parametrize(("amount", "words"), [(1412.7, "1410 ms"), (0.012345, "0.0123 ms"), (2.5e7, "25000000 ms")])
def test_a_rough_amount_has_no_needless_exponent(amount, words):
    assert format_roughly(amount, "ms") == words
