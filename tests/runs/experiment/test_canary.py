"""Evidence is about the candidate: the canary, through the real command."""

import subprocess
import sys

import pytest

from tests.support.lab import need_sandbox

pytestmark = pytest.mark.slow

BREAK_THEN_GAIN = "case {iter} in 1) %s;; 2) echo 'COST = 50' > %s/shop/cost.py;; esac"
# What setuptools writes for an editable install of a flat layout, in outline.
FINDER = """\
import sys
from importlib.machinery import PathFinder
MAPPING = {{'shop': '{folder}/shop'}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name.partition(".")[0] == "shop":
            return PathFinder.find_spec(name, [MAPPING["shop"] if "." in name else "{folder}"])
sys.meta_path.append(Finder)
"""


def python_project(lab, folder="src"):
    """Commits the package `shop`, and puts an empty venv on the PATH. Returns its site-packages."""
    lab.commit(
        {
            ".gitignore": "_version.py\n",
            "pyproject.toml": "",
            f"{folder}/shop/__init__.py": "",
            f"{folder}/shop/cost.py": "COST = 100\n",
            f"{folder}/shop/tax.py": "RATE = 2\n",
            "tests/check.py": "import shop.cost, shop.tax\n",
            "tests/score.py": "from shop.cost import COST\nprint(COST)\n",
        }
    )
    venv = lab.base / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    lab.env["PATH"] = f"{venv}/bin:{lab.env['PATH']}"
    return next(venv.glob("lib/*/site-packages"))


def experiment(lab, agent="touch $OUT/paid", *, gate="python tests/check.py", scorer="python tests/score.py", **keys):
    objective = {"command": scorer, "accept": "better"}
    lab.experiment(agent, canary=True, gate={"command": gate}, objective=objective, **keys)


def refusal(lab):
    said = lab.pawl("run", "x", code=1).stderr
    assert not (lab.out / "paid").exists()
    return said


@pytest.mark.parametrize(
    ("install", "folder", "breakage"),
    [
        ("pth", "src", "echo 'raise SystemError' > src/shop/__init__.py"),
        ("pth", "src", "rm -r src/shop"),
        ("finder", ".", "rm shop/tax.py"),
        ("copy", "src", "echo 'raise SystemError' > src/shop/tax.py"),
        ("variable", "src", "echo 'raise SystemError' > src/shop/tax.py"),
        ("clone", "src", "echo 'raise SystemError' > src/shop/tax.py"),
    ],
)
def test_the_checks_run_the_candidates_code_however_the_project_is_installed(lab, install, folder, breakage):
    site = python_project(lab, folder)
    if install == "pth":
        (site / "shop.pth").write_text(f"{lab.repo}/src\n")
    elif install == "finder":
        (site / "__editable___shop_finder.py").write_text(FINDER.format(folder=lab.repo))
        (site / "shop.pth").write_text("import __editable___shop_finder\n")
    elif install == "copy":
        subprocess.run(["cp", "-r", lab.repo / "src/shop", site], check=True)
    elif install == "clone":
        lab.git("clone", "-q", ".", str(lab.base / "other"))
        (site / "shop.pth").write_text(f"{lab.base}/other/src\n")
    else:
        lab.env["PYTHONPATH"] = f"{lab.repo}/src"
    experiment(lab, BREAK_THEN_GAIN % (breakage, folder), n=2)

    said = lab.pawl("run", "x")

    assert lab.outcomes() == ["invalid", "merged"]
    assert "noticed nothing" not in said.stderr
    assert "The gain holds" in lab.pawl("verify", "x").stdout


def test_lanes_in_a_sandbox_import_their_own_code_too(lab):
    need_sandbox()
    (python_project(lab) / "shop.pth").write_text(f"{lab.repo}/src\n")
    agent = "echo 'COST = {iter}' > src/shop/cost.py; python tests/score.py"
    experiment(lab, agent, n=2, iteration={"parallel": 2})
    config = lab.folder / "config.toml"
    config.write_text(config.read_text().replace("[agent]", "[agent]\nsandbox = true"))
    lab.run()
    assert lab.artifact(2, "agent.stdout") == "2\n"
    assert lab.kept("src/shop/cost.py") == "COST = 1"


def test_checks_that_override_pythonpath_are_refused_with_the_line_to_add(lab):
    (python_project(lab) / "shop.pth").write_text(f"{lab.repo}/src\n")
    experiment(lab, gate="PYTHONPATH=tests python tests/check.py")
    said = refusal(lab)
    assert f"import {lab.repo}/src/shop/__init__.py" in said
    assert 'PYTHONPATH="$PWD/src"' in said


def test_a_generated_module_that_only_the_users_folder_has_is_named(lab):
    (python_project(lab) / "shop.pth").write_text(f"{lab.repo}/src\n")
    lab.commit({"src/shop/__init__.py": "from shop import _version\n"})
    lab.write({"src/shop/_version.py": ""})
    experiment(lab, gate="python tests/check.py 2>/dev/null")
    assert 'copy_paths = ["src/shop/_version.py"]' in refusal(lab)


def test_a_setup_that_installs_into_the_shared_environment_is_refused(lab):
    site = python_project(lab)
    experiment(lab, setup={"command": f"echo $PWD/src > {site}/shop.pth"})
    assert f"installed into {site}" in refusal(lab)


def test_a_workspace_link_in_the_users_node_modules_is_refused(lab):
    lab.commit({".gitignore": "node_modules\n", "packages/a/index.js": ""})
    (lab.repo / "node_modules/@shop").mkdir(parents=True)
    (lab.repo / "node_modules/@shop/a").symlink_to("../../packages/a")
    experiment(lab, gate="", scorer="bash score.sh", setup={"command": f"ln -s {lab.repo}/node_modules ."})
    assert f"node_modules/@shop/a leads to {lab.repo}/packages/a" in refusal(lab)


def test_a_script_that_reads_the_users_folder_is_refused_and_that_folder_is_untouched(lab):
    need_sandbox()
    lab.commit({"src/app.sh": "true\n", "tests/run.sh": f"sh {lab.repo}/src/app.sh\n"})
    experiment(lab, gate="sh tests/run.sh", scorer="bash score.sh")
    assert f"the gate uses the files in {lab.repo}" in refusal(lab)
    assert lab.git("status", "--porcelain", "--untracked-files=no") == ""


def test_a_build_that_checkouts_share_is_refused_and_left_working(lab):
    lab.commit({"src/app.sh": "echo 100\n"})
    experiment(lab, gate="", scorer="sh $OUT/app.sh", setup={"command": "cp src/app.sh $OUT"})
    assert "a place that they share" in refusal(lab)
    assert (lab.out / "app.sh").read_text() == "echo 100\n"


CACHED = {"setup_cache": {"key_paths": ["deps.lock"], "paths": ["dist"]}}
KEPT = {"iteration": {"keep_paths": ["dist"]}}


@pytest.mark.parametrize(
    ("keys", "setup"), [(CACHED, "make-app"), (KEPT, "test -d dist || make-app")], ids=["setup_cache", "keep_paths"]
)
def test_a_build_that_outlives_its_source_is_refused_and_the_remedy_works(lab, keys, setup):
    lab.commit({"src/app.sh": "echo 100\n", "deps.lock": "", ".gitignore": "dist/\n"})
    build = "(mkdir -p dist; (cat src/*; echo) > dist/app.sh)"
    stale = {"scorer": "sh dist/app.sh", "setup": {"command": setup.replace("make-app", build)}, **keys}
    experiment(lab, gate="", **stale)
    assert "the scorer uses a build of earlier code" in refusal(lab)

    experiment(lab, "echo 'echo 50' > src/app.sh", gate=build, **stale)
    assert [(record["outcome"], record["score"]) for record in lab.run()] == [("merged", 50)]


def test_doubtful_checks_are_warned_of_before_the_agent_and_in_the_receipt(lab):
    lab.commit({"verify.sh": "grep -qx '[0-9]*' value.txt\n"})
    experiment(lab, "echo 1 > value.txt", gate="bash verify.sh 2>&1 | tail -n 20", scorer="bash score.sh")
    checked = lab.pawl("check", "x").stderr
    ran = lab.pawl("run", "x").stderr
    for said in (checked, ran, lab.pawl("report", "x").stdout):
        assert "pipe into `tail`" in said
        assert "The gate noticed nothing" in said
        assert "The scorer noticed nothing" not in said
    events = lab.lines("events.jsonl")
    warned = next(event["seq"] for event in events if "pipe into" in event["message"])
    assert warned < next(event["seq"] for event in events if event["step"] == "InvokeAgent")


def test_a_noisy_scorer_that_ignores_the_code_is_warned_of(lab):
    experiment(lab, gate="", scorer="date +%N")
    assert "The scorer noticed nothing" in lab.pawl("check", "x").stderr


def test_the_canary_runs_once_a_run_and_can_be_switched_off(lab):
    def gate_runs(name, *, canary):
        gate = {"command": f"echo >> $OUT/{name}; bash score.sh | grep -qx '[0-9]*'"}
        lab.experiment(n=3, name=name, canary=canary, gate=gate, objective={"accept": "better"})
        lab.run()
        return len((lab.out / name).read_text())

    assert gate_runs("on", canary=True) - gate_runs("off", canary=False) == 2


def test_a_check_gets_no_credit_for_what_only_setup_noticed(lab):
    lab.commit({"src/app.sh": "true\n", "flags.txt": "ok\n"})
    experiment(lab, gate="true", scorer="echo 1", setup={"command": "grep -r true src"})
    said = lab.pawl("check", "x").stdout
    assert "Setup failed on the canary's broken files" in said
    assert "noticed" not in said

    experiment(lab, gate="true", scorer="echo 1", setup={"command": "grep -x ok flags.*"})
    assert "The gate noticed nothing" in lab.pawl("check", "x").stderr
