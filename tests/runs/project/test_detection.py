"""The project file that is proposed for each kind of repository."""

import json

import pytest

from runs.project.detection import propose_for
from runs.project.file import parse_project
from runs.project.stacks.stack import SourceFolder

PACKAGE = '[project]\nname = "p"\n'
PYTHON = {"pyproject.toml": PACKAGE, "src/p/__init__.py": "", "tests/test_p.py": ""}
PIP = "python3 -m venv .venv && .venv/bin/python -m pip install -q"
PYTEST = ".venv/bin/python -m pytest -q"
LOCKED_PYTEST = '[[package]]\nname = "pytest"\n'
PLACEHOLDER = 'echo "Error: no test specified" && exit 1'


def manifest(workspaces=None, **scripts):
    return json.dumps({"scripts": scripts, "workspaces": workspaces})


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def proposed(files):
    """Whatever is proposed must be a valid project file that says the same."""
    proposal = propose_for(SourceFolder(set(files), files.get))
    assert parse_project(proposal.text, "proposal") == proposal.keys
    return proposal


@pytest.mark.parametrize(
    ("files", "tool", "setup"),
    [
        ({}, "pip", f"{PIP} -e . pytest"),
        ({"pyproject.toml": PACKAGE + "optional-dependencies = {test = [], dev = []}"}, "pip", "-e '.[test]' pytest"),
        ({"pyproject.toml": PACKAGE + "optional-dependencies = {dev = [], docs = []}"}, "pip", "-e '.[dev]' pytest"),
        ({"pyproject.toml": PACKAGE + "[dependency-groups]\ntests = []"}, "pip", "-e . --group tests pytest"),
        ({"setup.cfg": "[options.extras_require]\ntesting = x"}, "pip", "-e '.[testing]' pytest"),
        ({"setup.py": "setup(extras_require={'tests': []})"}, "pip", "-e '.[tests]' pytest"),
        ({"requirements/tests.txt": "", "requirements/dev.txt": ""}, "pip", "-e . -r requirements/tests.txt pytest"),
        ({"pyproject.toml": "[tool.ruff]", "requirements.txt": ""}, "pip", f"{PIP} -r requirements.txt pytest"),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, "pip", f"{PIP} pytest"),
        ({"uv.lock": LOCKED_PYTEST}, "uv", "UV_PROJECT_ENVIRONMENT=.venv uv sync --locked"),
        ({"uv.lock": ""}, "uv", "uv sync --locked && uv pip install -q --python .venv/bin/python pytest"),
        ({"uv.lock": LOCKED_PYTEST, "pyproject.toml": "[tool.uv.workspace]"}, "uv", "--locked --all-packages"),
        ({"poetry.lock": LOCKED_PYTEST}, "Poetry", ". .venv/bin/activate && poetry install --no-interaction"),
        ({"poetry.lock": LOCKED_PYTEST, "pyproject.toml": "[tool.poetry.group.test]"}, "Poetry", "--with=test"),
    ],
)
def test_python_gets_a_virtualenv_in_the_checkout_with_its_test_dependencies(files, tool, setup):
    proposal = proposed(PYTHON | files)
    assert proposal.tools == [tool]
    assert proposal.keys["setup"].endswith(setup)
    assert proposal.keys["gate"] == PYTEST
    assert proposal.keys["setup_cache"]["paths"] == [".venv"]


def test_a_lock_file_that_installing_writes_is_cached_too():
    proposal = proposed(PYTHON | {"pyproject.toml": "[tool.poetry]\nname = 'x'"})
    assert proposal.keys["setup_cache"]["paths"] == [".venv", "poetry.lock"]


@pytest.mark.parametrize(
    ("files", "cache"),
    [
        ({"setup.py": "setup(ext_modules=[fast])"}, None),
        ({"pyproject.toml": '[build-system]\nbuild-backend = "maturin"'}, None),
        (
            {"pyproject.toml": PACKAGE + '[tool.setuptools_scm]\nwrite_to = "src/p/_version.py"'},
            {"key_paths": ["pyproject.toml"], "paths": [".venv", "src/p/_version.py"]},
        ),
        (
            {"requirements.txt": "-r requirements/base.txt", "requirements/base.txt": ""},
            {"key_paths": ["pyproject.toml", "requirements.txt", "requirements/base.txt"], "paths": [".venv"]},
        ),
    ],
)
def test_setup_is_cached_only_if_restoring_it_gives_all_that_it_makes(files, cache):
    assert proposed(PYTHON | files).keys.get("setup_cache") == cache


@pytest.mark.parametrize(
    ("files", "setup", "gate"),
    [
        ({"package.json": manifest(test="t"), "package-lock.json": ""}, "npm ci", "npm test"),
        ({"package.json": manifest(test="t")}, "npm install --no-package-lock", "npm test"),
        ({"package.json": manifest(test=PLACEHOLDER), "package-lock.json": ""}, "npm ci", None),
        (
            {"package.json": manifest(test="t", build="tsc"), "pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm run build && pnpm test",
        ),
        (
            {"package.json": manifest(test="t", pretest="yarn build", build="tsc"), "yarn.lock": ""},
            "yarn install --frozen-lockfile",
            "yarn test",
        ),
        (
            {"package.json": manifest(test="t", prepare="husky"), "yarn.lock": "__metadata:"},
            "yarn install --immutable",
            "yarn test",
        ),
        (
            {"package.json": manifest(test="t", build="b", prepare="npm run build"), "package-lock.json": ""},
            "npm ci --ignore-scripts && npm rebuild",
            "npm run build && npm test",
        ),
        (
            {"package.json": manifest(test="t", build="b", prepare="patch-package"), "package-lock.json": ""},
            "npm ci",
            "npm run build && npm test",
        ),
        ({"Cargo.toml": "[package]", "Cargo.lock": ""}, "cargo fetch --locked", "cargo test --locked"),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "cargo fetch", "cargo test --workspace"),
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"go.work": "use (\n\t./a\n\t./b\n)", "a/go.mod": ""}, "go mod download", "go test ./a/... ./b/..."),
        ({"Makefile": "all: p\ncheck: all\n\t./t"}, None, "make all && make check"),
        ({"Makefile": "test := 1\nall:"}, None, None),
        ({"Makefile": "test:", "go.mod": ""}, "go mod download", "go test ./..."),
        (
            {"requirements.txt": "", "manage.py": "", "app/tests.py": ""},
            f"{PIP} -r requirements.txt",
            ".venv/bin/python manage.py test",
        ),
        ({"score.sh": "", "main.py": "", "docs/requirements.txt": "", "docs/conf.py": ""}, None, None),
    ],
)
def test_only_what_the_repository_has_is_proposed(files, setup, gate):
    keys = proposed(files).keys
    assert keys.get("setup") == setup
    assert keys.get("gate") == gate


@pytest.mark.parametrize(
    ("root", "gate"),
    [
        ({"package.json": manifest(["packages/*"])}, "npm run test --workspace=packages/a"),
        ({"package.json": manifest(["./packages/*"], test="t")}, "npm test"),
        ({"package.json": manifest({"packages": ["packages/*"]}), "yarn.lock": ""}, "yarn --cwd packages/a run test"),
        (
            {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n  # ours\n  - 'packages/*'\nother:\n  - site"},
            "pnpm --filter=./packages/a run test",
        ),
        (
            {"package.json": "{}", "pnpm-workspace.yaml": 'packages: ["packages/**", "!**/inner"]'},
            "pnpm --filter=./packages/a run test",
        ),
    ],
)
def test_a_workspace_is_installed_once_and_every_members_modules_are_cached(root, gate):
    members = {
        "packages/a/package.json": manifest(test="t"),
        "packages/a/inner/package.json": manifest(test="t"),
        "packages/b/package.json": manifest(test=PLACEHOLDER),
        "site/package.json": manifest(test="t"),
    }
    keys = proposed(root | members).keys
    assert keys["gate"] == gate
    assert keys["setup_cache"]["paths"] == ["node_modules", "packages/a/node_modules", "packages/b/node_modules"]
    assert "packages/b/package.json" in keys["setup_cache"]["key_paths"]


def test_uv_builds_a_compiled_project_anew_in_each_checkout():
    keys = proposed(PYTHON | {"uv.lock": LOCKED_PYTEST, "setup.py": "setup(ext_modules=[fast])"}).keys
    assert keys["setup"].endswith("--reinstall-package=p")


def test_the_one_project_in_a_folder_is_the_workdir():
    keys = proposed(under("services/api", PYTHON) | under("examples/demo", PYTHON)).keys
    assert keys["workdir"] == "services/api"
    assert keys["gate"] == PYTEST
    assert keys["setup_cache"] == {"key_paths": ["services/api/pyproject.toml"], "paths": ["services/api/.venv"]}


def test_each_project_of_a_monorepo_is_checked_in_its_own_folder():
    web = {"package.json": manifest(test="t"), "package-lock.json": "", "src/a.test.js": ""}
    proposal = proposed(under("api", PYTHON) | under("web; app", web))
    assert proposal.tools == ["pip", "npm"]
    assert "workdir" not in proposal.keys
    assert proposal.keys["gate"] == f"(cd api && {PYTEST}) && (cd 'web; app' && npm test)"
    assert proposal.keys["setup_cache"]["paths"] == ["api/.venv", "web; app/node_modules"]
    assert proposal.keys["test_paths"] == ["api/tests/**", "**/*.test.*"]


def test_a_manifest_that_cannot_be_read_is_named_and_the_rest_is_proposed():
    proposal = proposed(PYTHON | {"web/package.json": "{,"})
    assert proposal.tools == ["pip"]
    assert proposal.notes[0].startswith("web/package.json can't be read")


def test_a_project_without_tests_is_told_that_it_has_no_gate():
    proposal = proposed({"pyproject.toml": PACKAGE, "p.py": ""})
    assert "gate" not in proposal.keys
    assert "there is no gate" in proposal.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "is_warned_of"), [(".*\n", True), (".*\n!/.pawl\n", False)])
def test_a_project_file_that_git_ignores_is_warned_of(lab, rules, is_warned_of):
    lab.write({".gitignore": rules})
    assert ("git ignores .pawl/project.toml" in lab.pawl("init").stderr) is is_warned_of
