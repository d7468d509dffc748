from pathlib import Path

import pytest

from runs.attempt.canary import breakage, reading
from runs.attempt.canary.python_imports import PythonProject
from runs.attempt.own_code import OwnImports, aimed_at

ROOT = Path("/home/dev/shop")


@pytest.mark.parametrize(
    ("gate", "cause"),
    [
        ("bash verify.sh 2>&1 | tail -n 20", "pipe into `tail`"),
        ("pytest -q|tee log.txt", "pipe into `tee`"),
        ("npm test |& grep -v warn | /usr/bin/head -50", "pipe into `head`"),
        ("cd api && (CI=1 make test | sed s/a/b/) && echo ok", "pipe into `sed`"),
        ("# don't be loud\npytest | cat\nruff check .", "pipe into `cat`"),
        ("pytest || true", "`|| true`"),
        ("pytest; echo done", "`; echo`"),
        ("pytest\necho done\n", "`; echo`"),
    ],
)
def test_a_hidden_exit_code_is_named(gate, cause):
    assert cause in reading.hidden_exit_code(gate)


@pytest.mark.parametrize(
    "gate",
    [
        "pytest -q 2>&1",
        "set -o pipefail; pytest | tail",
        "pytest -k 'a | tail'",
        "./app | sort | diff - expected.txt",
        "./app | grep -q ok",
        'test "$(./app | tail -1)" = ok',
        "pytest && echo done",
        "set -eu\npytest\necho done",
        "pytest || exit 1; echo done",
        "",
    ],
)
def test_a_gate_whose_exit_code_counts_is_left_alone(gate):
    assert reading.hidden_exit_code(gate) is None


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        ({"setup": "pip install -e ."}, "installs the project"),
        ({"setup": "python3 -m pip install -q '.[test]'"}, "installs the project"),
        ({"the gate": "/opt/venv/bin/pip install --no-deps . && pytest"}, "installs the project"),
        ({"the gate": f"cd {ROOT} && pytest"}, "goes to"),
        ({"the scorer": f"make -C '{ROOT}/api' bench"}, "goes to"),
    ],
)
def test_commands_that_would_use_or_spoil_the_users_copy_are_refused_unrun(commands, cause):
    assert cause in reading.refusal(commands, ROOT)


@pytest.mark.parametrize(
    "commands",
    [
        {"setup": "python3 -m venv .venv && .venv/bin/pip install -e ."},
        {"setup": "uv venv && uv pip install -e ."},
        {"setup": ". .venv/bin/activate; pip install -e ."},
        {"setup": "pip install -r requirements.txt"},
        {"setup": "pip install --target deps ."},
        {"the gate": f"{ROOT}/.venv/bin/pytest"},
        {"the gate": f"cd {ROOT}-tools && ./lint"},
        {"the scorer": f"cd {ROOT}/bench && ./run $PAWL_WORKDIR"},
    ],
)
def test_commands_that_keep_to_their_checkout_are_tried(commands):
    assert reading.refusal(commands, ROOT) is None


def test_a_build_outside_the_checkout_is_doubted():
    (warning,) = reading.doubts({"setup": "cmake -B /var/build .", "the gate": "cmake -B build && ctest"})
    assert warning.startswith("Setup builds into /var/build")


@pytest.mark.parametrize(
    ("code", "stderr", "cannot_run"),
    [
        (127, "", True),
        (126, "bash: line 1: ./check: Permission denied", True),
        (1, "/usr/bin/python3: No module named pytest", True),
        (2, "python3: can't open file '/x/check.py': [Errno 2] No such file or directory", True),
        (2, "make: *** [Makefile:2: test] Error 127", True),
        (2, "make: *** No rule to make target 'test'.  Stop.", True),
        (1, 'npm error Missing script: "test"', True),
        (1, "bash: line 1: cd: api: No such file or directory", True),
        (1, "ModuleNotFoundError: No module named 'shop.export'", False),
        (2, "make: *** No rule to make target 'new.c', needed by 'app'.  Stop.", False),
        (2, "make: *** [Makefile:2: test] Error 1", False),
        (1, "cat: a.txt: No such file or directory", False),
        (None, "", False),
    ],
)
def test_a_gate_that_cannot_run_is_told_from_a_red_one(code, stderr, cannot_run):
    assert reading.cannot_run(code, stderr) is cannot_run


def test_only_the_projects_own_files_are_broken():
    spared = ["setup.py", "tests/test_a.py", "src/a.test.ts", "vite.config.ts", "docs/conf.py", "bench.py", "qa/run.py"]
    spared += ["package.json", "README.md", "Makefile", ".gitignore", "pyproject.toml"]
    code, data = breakage.code_and_data(["src/a.py", "lib/b.TS", "value.txt", *spared], ["qa/**"])
    assert code == ["src/a.py", "lib/b.TS"]
    assert data == ["value.txt"]


def test_an_installed_copy_is_a_stray_and_a_vendored_or_fresh_one_is_not():
    sources = ["src/shop/__init__.py", "third_party/six.py"]
    project = PythonProject(ROOT, [*sources, "pyproject.toml"], sources)
    tree = Path("/slot/tree")
    site = Path("/opt/venv/lib/python3.11/site-packages")
    own_copy = tree / ".venv/lib/python3.11/site-packages/shop/__init__.py"

    def strays(*files, cached=False):
        return list(project.strays(files, tree, lambda path: cached))

    assert strays(site / "shop/__init__.py") == ["src/shop/__init__.py"]
    assert strays(own_copy, cached=True) == ["src/shop/__init__.py"]
    assert strays(own_copy) == []
    assert strays(site / "six.py") == []
    assert strays(site / "shop/__init__.py", tree / "src/shop/__init__.py") == []


def test_search_paths_and_build_folders_are_aimed_at_the_checkout(tmp_path):
    (tmp_path / "src").mkdir()
    env = {
        "PYTHONPATH": f"{ROOT}/src:{ROOT}/untracked:/opt/lib:rel",
        "CARGO_TARGET_DIR": "/var/cargo",
        "PATH": f"{ROOT}/src",
    }
    aimed = aimed_at(tmp_path, env, ROOT, OwnImports())
    assert aimed["PYTHONPATH"] == f"{tmp_path}/src:{ROOT}/untracked:/opt/lib:rel"
    assert aimed["CARGO_TARGET_DIR"] == f"{tmp_path}/target"
    assert aimed["PATH"] == env["PATH"]


@pytest.mark.parametrize(
    ("paths", "setup", "expected"),
    [
        (["node_modules", "web/.venv"], "npm ci --ignore-scripts && npm rebuild", False),
        ([], "make", False),
        (["node_modules", "web/dist/"], "npm ci", True),
        (["deps"], "npm ci && npm run build", True),
    ],
)
def test_only_what_may_be_a_build_is_worth_a_setup_without_the_cache(paths, setup, expected):
    assert reading.may_hold_a_build(paths, setup) is expected
