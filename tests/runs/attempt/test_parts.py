"""Tests, benchmarks and settings that share a file with other things."""

import pytest

from runs.attempt.protection.follow import find_check_files
from runs.attempt.protection.parts import PARTS
from runs.attempt.protection.trail import KnownFiles
from runs.attempt.settings import CheckoutSettings

RUST = "fn add() {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert!(true); }\n}\n"
TABLES = '[project]\nname = "a"\n\n[tool.pytest.ini_options]\nmarkers = [\n  "slow",\n]\n\n[tool.ruff]\nfix = true\n'
VITE = "export default {\n  build: { minify: true },\n}\n"
VITEST = VITE.replace("build", "test: { exclude: [] },\n  build")
GO = "func TestAdd(t *testing.T) {\n\tAdd(1)\n}\n\nfunc BenchmarkAdd(b *testing.B) {\n\tAdd(1000)\n}\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "before", "after", "is_altered"),
    [
        ("cargo tests", RUST, RUST.replace("    1\n", "    2\n"), False),
        ("cargo tests", RUST, RUST + "fn more() {\n}\n", False),
        ("cargo tests", "fn add() {}\n", RUST, False),
        ("cargo tests", RUST, RUST.replace("#[test]", "#[test]\n    #[ignore]"), True),
        ("cargo tests", RUST, RUST.replace("cfg(test)", "cfg(any())"), True),
        ("cargo tests", RUST, "", True),
        ("cargo tests", "#[cfg(test)]\nmod tests;\n", "", True),
        ("pytest tables", TABLES, TABLES.replace('"a"', '"b"').replace("true", "false"), False),
        ("pytest tables", TABLES, TABLES.replace("]\n\n[tool.ruff", ']\naddopts = "-k a"\n\n[tool.ruff'), True),
        ("pytest tables", "[metadata]\n", "[metadata]\n[tool:pytest]\naddopts = -k a\n", True),
        ("pytest tables", "[tox]\n", "[pytest]\naddopts = -k a\n[tox]\n", True),
        ("pytest files", "", "collect_ignore = ['tests']\n", True),
        ("node files", "", "grep: other\n", True),
        ("vite files", VITE, VITE.replace("true", "false"), False),
        ("vite files", VITE, VITEST, True),
        ("vite files", VITEST, VITEST.replace("[]", "['a.test.js']"), True),
        ("go benchmarks", GO, GO.replace("Add(1)", "Add(2)"), False),
        ("go benchmarks", GO, GO.replace("1000", "10"), True),
    ],
)
def test_only_a_change_to_the_part_alters_it(name, before, after, is_altered, newline):
    before = before.replace("\n", newline)
    after = after.replace("\n", newline)
    assert PARTS[name].is_altered(before, after) is is_altered


def test_the_earlier_tests_are_put_back_under_the_new_code():
    after = RUST.replace("    1\n", "    2\n").replace("assert!(true);", "")
    assert PARTS["cargo tests"].put_back(RUST, after).split() == RUST.replace("    1\n", "    2\n").split()


@pytest.mark.parametrize(
    ("command", "parts", "files"),
    [
        ("python -m pytest -q", ["pytest files", "pytest tables"], []),
        ("make test", ["cargo tests"], ["Makefile"]),
        ("npx nyc mocha", ["node files"], []),
        ("npx vitest run", ["node files", "vite files"], []),
        ("go test ./...", [], []),
        ("go test -run '^$' -bench=Add", ["go benchmarks"], ["benches/data/rows.txt"]),
        ("cargo bench", [], ["benches/data/rows.txt"]),
        ("node -e \"require('./benches')\"", [], ["benches/data/rows.txt"]),
        ("wc -c benches/data/rows.txt.gz", [], []),
    ],
)
def test_a_check_protects_the_parts_and_the_benchmarks_that_its_tools_use(command, parts, files):
    repository = KnownFiles(
        ["Makefile", "benches/data/rows.txt", "src/bench/a.rs"], {"Makefile": "test:\n\tcargo test\n"}
    )
    found = find_check_files(repository, CheckoutSettings(), checks={"the scorer": command})
    assert found.parts == parts
    assert found.files == files
