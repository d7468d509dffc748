"""Reading the named results in the output of benchmark tools, and picking one of them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any

from runs.files.text import join_truncated
from runs.scoring.estimates import middle
from runs.scoring.readings import NoScoreError, Reading, read_number

_NAMES_LISTED = 30
_MOST_BROKEN_OBJECTS = 1000  # the error for each costs a pass over all the text before it
_METRIC = re.compile(r"^[ \t]*+METRIC[ \t]++([^=\n]++)=(.*)$", re.MULTILINE)
_OBJECT_START = re.compile(r'\{\s*"')
# What a benchmark prints comes between its name and its figures, which then have a line of their own.
_GO_NAME = re.compile(r"Benchmark(?![a-z])\S*")
_GO_FIGURES = re.compile(r"(?:Benchmark\S*)?\s+[0-9]+((?:\s+-?[0-9.]+(?:e[-+][0-9]+)? \S+)+)\s*")
_GO_PLAIN_UNIT = re.compile(r"[A-Za-z]+(/[A-Za-z]+)?")  # any other, such as p99-ns, is only part of a name
_PYPERF_UNITS = {"second": "s", "byte": "B", "integer": ""}


@dataclass(frozen=True)
class NamedResult:
    name: str
    figures: list[str]  # as text, each with its unit. Their median counts
    short_names: tuple[str, ...] = ()
    is_extra: bool = False  # a further figure of a benchmark, which counts only when it is named


def read_result(kind: str, text: str, name: str) -> Reading:
    """The result of that name, or the only one if `name` is empty."""
    reader, remedy = _FORMATS[kind]
    try:
        results = list({result.name: result for result in reader(text)}.values())  # of one name, the last
    except (LookupError, TypeError, AttributeError) as error:
        raise NoScoreError(f"its JSON is not laid out as {kind}'s ({error!r}). {remedy}") from None
    if not results:
        raise NoScoreError(f"there is no {kind} result in its output. {remedy}")
    result = _pick(results, name)
    if not result.figures:
        raise NoScoreError(f"{result.name!r} has no values")
    readings = [read_number(figure) for figure in result.figures]
    return Reading(middle([reading.value for reading in readings]), readings[0].unit)


def _pick(results: list[NamedResult], name: str) -> NamedResult:
    if name:
        matches = [result for result in results if name == result.name]
        matches = matches or [result for result in results if name in result.short_names]
    else:
        matches = [result for result in results if not result.is_extra]
    if len(matches) == 1:
        return matches[0]
    listed = sorted(matches or results, key=lambda result: result.is_extra)
    names = join_truncated([repr(result.name)[:200] for result in listed], _NAMES_LISTED)
    if not matches:
        raise NoScoreError(f"no result is named {name!r}. Set parse.name to one of those found: {names}")
    which = f"are named {name!r}" if name else "were found"
    raise NoScoreError(f"{len(matches)} results {which}. Set parse.name to one of them: {names}")


def _metrics(text: str) -> Iterator[NamedResult]:
    for name, figure in _METRIC.findall(text):
        yield NamedResult(name.strip(), [figure])


def _go(text: str) -> Iterator[NamedResult]:
    """A benchmark's first figure is its result. The others have names such as `BenchmarkSort B/op`."""
    runs: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    package = name = ""
    for line in text.splitlines():
        if line.startswith("pkg: "):
            package = line.removeprefix("pkg: ").strip()
        if named := _GO_NAME.match(line):
            name = named[0]
        if name and (found := _GO_FIGURES.fullmatch(line)):
            words = found[1].split()
            for value, unit in zip(words[::2], words[1::2], strict=True):
                runs[package, name][unit].append(value)
    has_packages = len({package for package, _ in runs}) > 1
    for (package, name), by_unit in runs.items():
        without_cpus = re.sub(r"-[0-9]+$", "", name)
        names = [name, without_cpus, without_cpus.removeprefix("Benchmark"), f"{package}.{without_cpus}"]
        full = f"{package}.{name}" if has_packages else name
        for place, (unit, values) in enumerate(by_unit.items()):
            figures = [f"{value} {unit}" if _GO_PLAIN_UNIT.fullmatch(unit) else value for value in values]
            with_unit = tuple(f"{each} {unit}" for each in (full, *names))
            if place:
                yield NamedResult(with_unit[0], figures, with_unit, is_extra=True)
            else:
                yield NamedResult(full, figures, (*names, *with_unit))


def _pytest_benchmark(report: dict[str, Any]) -> Iterator[NamedResult]:
    for each in report.get("benchmarks", ()):
        yield NamedResult(each["fullname"], [_figure(each["stats"]["median"], "s")], (each["name"],))


def _hyperfine(report: dict[str, Any]) -> Iterator[NamedResult]:
    for each in report.get("results", ()):
        yield NamedResult(each["command"], [_figure(each["median"], "s")])


def _pyperf(report: dict[str, Any]) -> Iterator[NamedResult]:
    for each in report.get("benchmarks", ()):
        metadata = report.get("metadata", {}) | each.get("metadata", {})
        unit = _PYPERF_UNITS[metadata.get("unit", "second")]
        values = [value for run in each["runs"] for value in run.get("values", ())]
        yield NamedResult(metadata["name"], [_figure(value, unit) for value in values])


def _vitest(report: dict[str, Any]) -> Iterator[NamedResult]:
    """`files` is the layout of versions 1 to 4, and `testResults` that of 5."""
    for file in report.get("files", ()):
        for group in file["groups"]:
            for each in group["benchmarks"]:
                yield _vitest_result(f"{group['fullName']} > {each['name']}", each.get("mean"))
    for file in report.get("testResults", ()):
        for test in file["assertionResults"]:
            for group in test.get("benchmarks", ()):
                for each in group["tasks"]:
                    name = f"{PurePath(file['name']).name} > {group['name']} > {each['name']}"
                    yield _vitest_result(name, each.get("latency", {}).get("mean"))


def _vitest_result(name: str, mean: float | None) -> NamedResult:
    parts = name.split(" > ")
    endings = tuple(" > ".join(parts[start:]) for start in range(1, len(parts)))
    return NamedResult(name, [] if mean is None else [_figure(mean, "ms")], endings)


def _figure(value: object, unit: str) -> str:
    return f"{json.dumps(value)} {unit}"


def _in_json(reader: Callable[[dict[str, Any]], Iterator[NamedResult]], text: str) -> Iterator[NamedResult]:
    """The results in every JSON object of the text. On stdout, the tools print their tables around it."""
    decoder = json.JSONDecoder()
    at = broken = 0
    while start := _OBJECT_START.search(text, at):
        try:
            report, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            at = max(error.pos, start.end())
            broken += 1
            if broken > _MOST_BROKEN_OBJECTS:
                raise NoScoreError("its output has too much that only looks like JSON. Use parse.file") from None
        except (ValueError, RecursionError) as error:
            raise NoScoreError(f"its JSON can't be read ({error})") from None
        else:
            yield from reader(report)


_FORMATS: dict[str, tuple[Callable[[str], Iterator[NamedResult]], str]] = {
    "metric": (_metrics, "Print a line such as `METRIC latency=12.5 ms`"),
    "go": (_go, "Run `go test -run '^$' -bench .`"),
    "pytest-benchmark": (
        partial(_in_json, _pytest_benchmark),
        "Run pytest with `--benchmark-json FILE`, and set parse.file to FILE",
    ),
    "hyperfine": (partial(_in_json, _hyperfine), "Run it with `--export-json FILE`, and set parse.file to FILE"),
    "pyperf": (partial(_in_json, _pyperf), "Run it with `-o FILE`, and set parse.file to FILE"),
    "vitest": (
        partial(_in_json, _vitest),
        "Run `vitest bench --run --outputJson FILE` (from version 5, `--reporter=json --outputFile=FILE`), "
        "and set parse.file to FILE",
    ),
}
