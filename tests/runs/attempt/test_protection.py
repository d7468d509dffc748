"""Protection follows the checks, leaves the code under test open, and says where it can't tell."""

import json

import pytest

from runs.attempt.path_rules import PathRules
from runs.attempt.protection.follow import find_check_files
from runs.attempt.protection.trail import KnownFiles
from runs.attempt.settings import CheckoutSettings
from runs.git.links import leading_out

MAKEFILE = """\
PY ?= python3
RUN = $(PY) tools/bench.py
include mk/*.mk
-include local.mk
.PHONY: all test
all: app
app: main.c
\t$(CC) -o $@ $<
test: app lint | prepare
\t@cd api && bash bench.sh
\t-./app < value.txt; $(PY) src/app.py
bench: ; $(RUN)
prepare:
\t$(MAKE) -C api
deploy:
\t./deploy.sh
"""
PACKAGE = {
    "workspaces": ["packages/*"],
    "scripts": {
        "pretest": "sh lint.sh",
        "test": "cross-env CI=1 node tools/bench.js && node src/index.js",
        "all": "run-s 'lint:*'",
        "lint:sh": "sh lint.sh",
        "deploy": "./deploy.sh",
        "postinstall": "bash api/bench.sh",
    },
}
TEXTS = {
    **dict.fromkeys(
        ("value.txt", "main.c", "src/app.py", "src/app.sh", "src/index.js", "train.py", "api/value.txt"), ""
    ),
    **dict.fromkeys(("api/bench.sh", "lint.sh", "deploy.sh", "tools/bench.py", "tools/bench.js", "ci/lib.sh"), ""),
    **dict.fromkeys(("suite/__main__.py", "suite/core.py", "tests/test_a.py", "unit.ini", "requirements.txt"), ""),
    **dict.fromkeys(("packages/web/check.js", "ci/steps/one.sh", "ci/steps/two.sh"), ""),
    "score.sh": "cat value.txt; cc main.c\npython src/app.py | wc -l; bash src/app.sh # bash lint.sh\n",
    "ci/run": '#!/bin/bash\nHERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\n. "$HERE/lib.sh"\n"$HERE"/../lint.sh',
    "ci/all.sh": 'cd "${0%/*}"\nfor step in steps/*.sh; do\n  bash "$step"\ndone\nbash all.sh\n',
    "ci/case.sh": 'case "$1" in\n  a|b) (cd api; sh bench.sh) ;;\n  *) f() { sh lint.sh; } ;;\nesac\nexec "$@"',
    "ci/train.sh": "cat <<EOF\nit's bash lint.sh\nEOF\npython train.py\n",
    "Makefile": MAKEFILE,
    "mk/lint.mk": "lint:\n\tsh lint.sh\n",
    "api/Makefile": "first:\n\tcat value.txt\nsecond:\n\tsh bench.sh\n",
    "package.json": json.dumps(PACKAGE),
    "packages/web/package.json": json.dumps({"name": "@x/web", "scripts": {"test": "node check.js"}}),
    "tox.ini": "[testenv]\ncommands =\n  py3: python {toxinidir}/tools/bench.py {posargs}\n",
    "justfile": 'tool := "lint.sh"\n\ntest: lint\n  @cat value.txt\n\nlint:\n  sh {{tool}}\n\ndeploy:\n  ./deploy.sh\n',
}
LINKS = {"current": "api", "check": "current/bench.sh"}
FILES = KnownFiles({*TEXTS, *LINKS}, TEXTS, LINKS)
MAKE = ["Makefile", "mk/lint.mk"]


def follow(gate="", setup="", exempt=(), **settings):
    checkout = CheckoutSettings(**settings)
    return find_check_files(FILES, checkout, checks={"the gate": gate}, around={"setup": setup}, exempt=exempt)


def test_a_rebuild_runs_the_install_scripts_that_an_install_was_told_to_ignore():
    assert follow(setup="npm ci --ignore-scripts").files == []
    assert follow(setup="npm ci --ignore-scripts && npm rebuild").files == ["api/bench.sh"]


@pytest.mark.parametrize(
    ("gate", "files"),
    [
        ("cd api && bash bench.sh", ["api/bench.sh"]),
        ("cd api; cat value.txt; cd ..; sh lint.sh", ["lint.sh", "value.txt"]),
        ("pushd api >/dev/null && ./bench.sh && popd && ./lint.sh", ["api/bench.sh", "lint.sh"]),
        ("(cd ci && true); cd api && sh <bench.sh", ["api/bench.sh"]),
        ("bash -euo pipefail -c 'cd api && sh bench.sh 2>&1' | tail -1", ["api/bench.sh"]),
        ('bash "$PAWL_WORKDIR/api/bench.sh"', ["api/bench.sh"]),
        ('D=api; cd "$(git rev-parse --show-toplevel)/$D" && echo "$(sh bench.sh)"', ["api/bench.sh"]),
        ("env -C api A=1 timeout -s KILL 5m nice -n 3 bash bench.sh", ["api/bench.sh"]),
        ("uv run --directory tools --with x bench.py", ["tools/bench.py"]),
        ("poetry run python -X dev -um tools.bench", ["tools/bench.py"]),
        ("${PYTHON:-python3} -m suite", ["suite/__main__.py"]),
        ("cd tools && npx -y tsx bench.js", ["tools/bench.js"]),
        ("pytest --config-file=unit.ini tests/test_a.py::test_one", ["tests/test_a.py", "unit.ini"]),
        ("if [[ -n $A && $B == x ]] || (( $C > 1 )); then cd api; sh bench.sh; fi", ["api/bench.sh"]),
        ("./check", ["api/bench.sh", "check", "current"]),
        ("bash score.sh", ["score.sh"]),
        ("./lint.sh&&wc -c './value.txt'; bash untracked.sh", ["lint.sh", "value.txt"]),
        ("ci/run", ["ci/lib.sh", "ci/run", "lint.sh"]),
        ("sh ci/all.sh", ["ci/all.sh", "ci/steps/one.sh", "ci/steps/two.sh"]),
        ("sh ci/case.sh make bench", [*MAKE, "api/bench.sh", "ci/case.sh", "lint.sh", "tools/bench.py"]),
        ("make all", MAKE),
        ("make", [*MAKE, "lint.sh"]),
        ("make -j 4 test", [*MAKE, "api/Makefile", "api/bench.sh", "lint.sh"]),
        ("make -sC api second", ["api/Makefile", "api/bench.sh"]),
        ("make --file=mk/lint.mk", ["lint.sh", "mk/lint.mk"]),
        ("npm test", ["lint.sh", "tools/bench.js"]),
        ("yarn all", ["lint.sh"]),
        ("npm --prefix packages/web run -s test", ["packages/web/check.js"]),
        ("npm test --workspaces", ["packages/web/check.js"]),
        ("npm test -w packages/web", ["packages/web/check.js"]),
        ("pnpm --filter web test", ["packages/web/check.js"]),
        ("yarn workspace @x/web test", ["packages/web/check.js"]),
        ("python -m tox -e py3", ["tools/bench.py", "tox.ini"]),
        ("cd api; retry 3 bash bench.sh", ["api/bench.sh"]),
        ("just", ["justfile", "lint.sh"]),
    ],
)
def test_the_checks_are_followed(gate, files):
    found = follow(gate)
    assert found.files == sorted(files)
    assert found.doubts == []


def test_commands_start_in_the_workdir():
    assert follow("bash bench.sh ../lint.sh", workdir="api").files == ["api/bench.sh", "lint.sh"]


def test_setup_protects_the_scripts_that_it_runs_but_not_what_it_installs():
    found = follow(setup="pip install -r requirements.txt && sh lint.sh && npm ci")
    assert found.files == ["api/bench.sh", "lint.sh"]
    assert ["scripts", "prepare"] in found.absent_entries["packages/web/package.json"]


def test_of_a_manifest_only_the_scripts_that_run_are_protected():
    found = follow("npm test")
    assert found.entries == {"package.json": [["scripts", "pretest"], ["scripts", "test"]]}
    assert found.absent_entries == {"package.json": [["scripts", "posttest"]]}


def test_only_the_scripts_that_exist_are_named():
    assert follow("npm test", setup="npm ci").names == [
        "api/bench.sh",
        "lint.sh",
        "tools/bench.js",
        "package.json (scripts.postinstall, scripts.pretest, scripts.test)",
    ]


@pytest.mark.parametrize(
    ("path", "text", "is_protected"),
    [
        ("work.sh", "echo 100", False),
        ("bin/tool", '#!/bin/sh\neval "$1"', False),
        ("lib/strings.sh", "trim() { sed 's/ //'; }", False),
        ("scripts/common.sh", "set -e", True),
        ("run.sh", "exec pytest -q", True),
        ("run.sh", "python -m unittest", True),
        ("run.sh", "cargo test --all", True),
        ("run.sh", "sh lint.sh", True),
    ],
)
def test_a_script_that_a_check_runs_is_open_and_warned_of_unless_it_is_a_check_too(path, text, is_protected):
    texts = {"check.sh": f"bash {path}; bash {path}", "lint.sh": "", path: text}
    found = find_check_files(KnownFiles(texts, texts), CheckoutSettings(), checks={"the gate": "bash check.sh"})
    assert (path in found.files) == is_protected
    assert [doubt.partition(". ")[0] for doubt in found.doubts] == (
        [] if is_protected else [f"{path} is run by check.sh"]
    )


@pytest.mark.parametrize(
    ("gate", "shadow"),
    [
        ("make test", "GNUmakefile"),
        ("make -C api", "api/makefile"),
        ("make test", "local.mk"),
        ("make bench", "bench"),
        ("python -m pytest", "pytest.py"),
        ("python -m tools.bench", "tools/bench/__init__.py"),
        ("cd api && npm test", "api/package.json"),
        ("npm test", ".npmrc"),
    ],
)
def test_a_file_that_would_take_a_checks_place_may_not_be_made(gate, shadow):
    assert shadow in follow(gate).shadows


@pytest.mark.parametrize("gate", ["python -m to_be_written", "make -C ci test", "npm run to-be-written"])
def test_a_check_that_is_still_to_be_written_may_be(gate):
    found = follow(gate)
    assert found.paths == []
    assert found.entries == {}


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ('bash "$SCRIPT"', '`bash "$SCRIPT"` runs in the gate'),
        ('cd "$WHERE" && ./bench.sh', "./bench.sh"),
        ('eval "$CHECK"', "eval"),
        ("cat x | sh", "| sh"),
        ("make -C $WHERE", "make -C"),
        ("npm run $NAME", "npm run"),
        ("python $(ls *.py)", "python $(ls"),
        ("if test -d x; then cd ci; else cd api; fi; sh bench.sh", "sh bench.sh"),
        ("sh ci/train.sh", "train.py is run by ci/train.sh"),
        ("echo " + "$(" * 2000, "an agent may be able"),
    ],
)
def test_where_it_cannot_tell_it_says_so(gate, words):
    assert any(words in doubt for doubt in follow(gate).doubts)


def test_a_program_that_a_person_has_placed_needs_no_warning():
    assert follow("sh ci/train.sh", exempt=["train.py"]).doubts == []
    assert follow("sh ci/train.sh", protect=["train.py"]).doubts == []


def test_a_file_that_may_be_changed_is_still_followed():
    assert follow("ci/run", exempt=["ci"]).files == ["lint.sh"]


@pytest.mark.parametrize(
    ("gate", "exempt", "warned"),
    [
        ("cd api && sh bench.sh", "api/**", True),
        ("cd api && sh bench.sh", "api/bench.sh", False),
        ("python src/app.py", "src", False),
        ("npm test", "package.json", True),
    ],
)
def test_a_check_that_an_allowed_path_opens_in_passing_is_warned_of(gate, exempt, warned):
    assert bool(follow(gate, exempt=[exempt]).doubts) == warned


@pytest.mark.parametrize("path", [".pawl/project.toml", ".pawl", "ci/run"])
def test_no_allowed_path_opens_the_project_file_or_a_protect_pattern(path):
    assert PathRules(allowed=[path], denied=["ci/**"]).violations([path])


@pytest.mark.parametrize(
    ("before", "after", "undone"),
    [
        ({}, {"a/b": "../c", "d": "a/b"}, set()),
        ({}, {"a": "/etc", "b": "..", "c/d": "../../repo/x"}, {"a", "b", "c/d"}),
        ({}, {"a/up": "..", "b": "a/up/.."}, {"b"}),
        ({}, {"a": "b", "b": "a"}, {"a", "b"}),
        ({"old": "/etc"}, {"old": "/etc", "new": "old/passwd"}, {"new"}),
        ({"a": "x"}, {"a": "../x"}, {"a"}),
        ({"b": "a/../x"}, {"b": "a/../x", "a": "."}, {"a"}),
    ],
)
def test_which_links_lead_out_of_the_repository(before, after, undone):
    assert leading_out(before, after) == undone
