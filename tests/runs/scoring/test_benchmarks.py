"""Each parser reads what the real tool wrote."""

from pathlib import Path

import pytest

from runs.errors import ConfigError
from runs.scoring.parse import NoScoreError, Parser
from runs.scoring.readings import Reading
from runs.toml_schema import validate

DATA = Path(__file__).parents[2] / "data/benchmarks"


def read(kind, file, name=""):
    return Parser(kind=kind, name=name).read((DATA / file).read_text())


@pytest.mark.parametrize(
    ("kind", "file", "name", "value", "unit"),
    [
        ("pytest-benchmark", "pytest-benchmark.json", "test_sort.py::test_sum", 1.98652e-05, "s"),
        ("pytest-benchmark", "pytest-benchmark.json", "test_sort[1000]", 1.39e-05, "s"),
        ("pytest-benchmark", "pytest-benchmark.stdout", "", 2.97156e-05, "s"),
        ("hyperfine", "hyperfine-1.15.json", "sleep 0.03", 0.0324729, "s"),
        ("hyperfine", "hyperfine-1.15.stdout", "sleep 0.01", 0.0125669, "s"),
        ("hyperfine", "hyperfine-1.20.stdout", "", 0.0122687, "s"),
        ("pyperf", "pyperf.json", "sum", 2.58447e-05, "s"),
        ("pyperf", "pyperf-timeit.json", "", 1.85101e-06, "s"),
        ("pyperf", "pyperf-memory.json", "timeit", 12537856, "B"),
        ("go", "go.stdout", "BenchmarkSort/size-10", 322.7, "ns/op"),
        ("go", "go.stdout", "BenchmarkSort/size-1000-2", 7226, "ns/op"),
        ("go", "go.stdout", "Chatty", 180.8, "ns/op"),
        ("go", "go.stdout", "BenchmarkSort/size-1000 B/op", 8192, "B/op"),
        ("go", "go.stdout", "BenchmarkChatty hits/op", 3, "hits/op"),
        ("vitest", "vitest-4.json", "sort", 1.342702, "ms"),
        ("vitest", "vitest-4.json", "sort.bench.js > arrays > fill", 0.558068, "ms"),
        ("vitest", "vitest-5.json", "sort", 1.256275, "ms"),
        ("vitest", "vitest-5.json", "building > fill", 0.584041, "ms"),
    ],
)
def test_a_result_is_read_with_its_unit(kind, file, name, value, unit):
    assert read(kind, file, name) == Reading(pytest.approx(value, rel=1e-5), unit)


@pytest.mark.parametrize("name", ["", "no such"])
@pytest.mark.parametrize(
    ("kind", "file", "names"),
    [
        ("pytest-benchmark", "pytest-benchmark.json", ["test_sort.py::test_sort[10]", "test_sort.py::test_sum"]),
        ("hyperfine", "hyperfine-1.15.json", ["sleep 0.01", "sleep 0.03"]),
        ("pyperf", "pyperf.json", ["sort", "sum"]),
        ("go", "go.stdout", ["BenchmarkSort/size-10-2", "BenchmarkChatty-2"]),
        ("vitest", "vitest-4.json", ["sort.bench.js > arrays > sort"]),
        ("vitest", "vitest-5.json", ["sort.bench.js > arrays > building > fill"]),
    ],
)
def test_a_name_that_picks_no_one_result_lists_those_found(kind, file, names, name):
    with pytest.raises(NoScoreError, match=r"parse\.name") as error:
        read(kind, file, name)
    assert all(repr(each) in str(error.value) for each in names)


def test_one_name_in_two_go_packages_needs_its_package():
    output = "pkg: m/a\nBenchmarkX-8 \t 5\t 10 ns/op\npkg: m/b\nBenchmarkX-8 \t 5\t 20 ns/op\t 4 B/op\n"
    with pytest.raises(NoScoreError, match="2 results are named 'BenchmarkX'"):
        Parser(kind="go", name="BenchmarkX").score(output)
    assert Parser(kind="go", name="m/b.BenchmarkX").score(output) == 20


def test_a_metric_is_the_last_line_of_its_name():
    output = "METRIC loss=3\nMETRIC note=fine\n\x1b[1mMETRIC loss = 2.5\x1b[0m\r\nno METRIC loss=1\nMETRIC loss2=9"
    assert Parser(kind="metric", name="loss").score(output) == 2.5


@pytest.mark.parametrize(
    ("kind", "output", "words"),
    [
        ("metric", "12", "Print a line such as"),
        ("metric", "METRIC a=nan", "not a finite number"),
        ("metric", "METRIC a=1,234", "not a number"),
        ("go", "PASS\nok", "no go result"),
        ("hyperfine", "Time (mean): 3 ms", "--export-json"),
        ("hyperfine", '{"results": [{"command": "a", "median": 0.', "no hyperfine result"),
        ("hyperfine", '{"results": [{"command": "a", "median": null}]}', "not a number"),
        ("hyperfine", '{"results": [{"command": 3, "median": 1}, {"command": 4, "median": 1}]}', "2 results"),
        ("hyperfine", '{"results": 3}', "not laid out as"),
        ("pyperf", '{"benchmarks": [{"runs": [{"warmups": []}]}], "metadata": {"name": "a"}}', "has no values"),
        ("pytest-benchmark", (DATA / "pyperf.json").read_text(), "not laid out as"),
        ("vitest", '{"a":' * 100_000, "can't be read"),
        ("hyperfine", '{"a" ' * 200_000, "only looks like JSON"),
        ("metric", "METRIC" + " " * 1_000_000 + "a", "no metric result"),
    ],
    ids=lambda value: value[:30],
)
def test_output_without_a_result_says_why(kind, output, words):
    with pytest.raises(NoScoreError, match=words):
        Parser(kind=kind).score(output)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"kind": "time", "file": "a"}, "Remove file"),
        ({"name": "a"}, "Remove name"),
        ({"file": "/tmp/a"}, "below where the scorer runs"),
        ({"file": "a/../../b"}, "below where the scorer runs"),
        ({"file": "."}, "below where the scorer runs"),
        ({"kind": "criterion"}, "'hyperfine'"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, words):
    with pytest.raises(ConfigError, match=words):
        validate(Parser, keys, "config.toml")
