"""Setup runs once for each state of its key files, and a restored checkout is as good as one that ran it."""

import os
import sys

import pytest

from runs.files.store import FolderStore
from runs.git.slots import SETUP_CACHE, Pool
from tests.support.lab import LOWER, need, wait_for

COUNT = "echo >> $OUT/setups"
INSTALL = f"{COUNT}; mkdir -p deps/lib; sed s/^/v/ lock > deps/lib/version; ln -sf lib/version deps/link"
CACHE = {"key_paths": ["lock"], "paths": ["deps"]}
CACHED = {"setup": INSTALL, "setup_cache": CACHE}
LISTING = "find deps -printf '%p %y %m %l\\n' | sort; cat deps/link"
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _lock_file(lab):
    lab.commit({"lock": "1\n", ".gitignore": "deps\n"})


def setups(lab):
    return len((lab.out / "setups").read_text())


def entries(lab):
    return list((lab.home / "checkouts").glob(f"*/{SETUP_CACHE}/*-*"))


def test_setup_runs_once_for_each_lock_file_and_command(lab, checkouts):
    assert checkouts.output("cat deps/link", **CACHED) == "v1"
    lab.commit({"value.txt": "5\n"})
    assert checkouts.output("cat deps/link", "judge-0", **CACHED) == "v1"
    assert setups(lab) == 1
    lab.commit({"lock": "2\n"})
    assert checkouts.output("cat deps/link", "judge-0", **CACHED) == "v2"
    assert checkouts.output("cat deps/link", "judge-0", commit="HEAD~", **CACHED) == "v1"
    assert setups(lab) == 2
    checkouts.output("true", setup=f"{INSTALL}; true", setup_cache=CACHE)
    assert setups(lab) == 3
    assert checkouts.warnings == []


@slow
def test_unchanged_files_stay_in_place(checkouts):
    identity = "stat -c '%i %z' deps/lib/version"
    first = checkouts.output(f"{identity}; touch deps/lib/litter", **CACHED)
    assert checkouts.output(identity, **CACHED) == first


@slow
@pytest.mark.parametrize(
    "damage",
    [
        "cp -p deps/lib/version old; echo v9 > deps/lib/version; touch -r old deps/lib/version",
        "mkdir -p deps/new/deep; touch deps/new/deep/file deps/lib/file",
        "rm -r deps/lib; echo > deps/lib",
        "rm -r deps",
        "mv deps $OUT/moved; ln -s $OUT/moved deps",
        "ln -sf /etc/hostname deps/link; chmod +x deps/lib/version",
        "chmod 0 deps/lib",
    ],
)
def test_what_a_command_changed_in_the_cached_paths_is_gone_at_the_next_use(lab, checkouts, damage):
    fresh = checkouts.output(f"{LISTING}; {damage}", **CACHED)
    assert checkouts.output(f"{LISTING}; rm -rf $OUT/moved; {damage}", "judge-0", **CACHED) == fresh
    assert checkouts.output(LISTING, **CACHED) == fresh
    assert checkouts.output(LISTING, "judge-0", **CACHED) == fresh
    assert setups(lab) == 1


@slow
def test_an_entry_that_was_written_to_is_made_again(lab, checkouts):
    checkouts.output("find $PAWL_HOME -name version -exec sh -c 'echo v9 > {}' ';'", **CACHED)
    assert checkouts.output("cat deps/link", "judge-0", **CACHED) == "v1"
    assert "has been changed" in checkouts.warnings[0]


@slow
def test_a_checkout_shares_no_file_with_a_package_managers_store(lab, checkouts):
    (lab.out / "store").write_text("good\n")
    checkouts.output("echo bad > deps/file", setup="mkdir deps; ln $OUT/store deps/file", setup_cache=CACHE)
    assert (lab.out / "store").read_text() == "good\n"


@slow
def test_what_a_candidates_script_installed_serves_no_other_line_of_work(lab, checkouts):
    lab.commit({"tools/hook.sh": "echo good > deps/file\n"})
    cached = {"setup": "mkdir deps; cd tools; hook=$PWD/hook.sh; cd ..; bash $hook", "setup_cache": CACHE}
    spoiled = lab.commit({"lock": "2\n", "tools/hook.sh": "echo bad > deps/file\n"})
    lab.git("reset", "--hard", "HEAD~")
    lab.commit({"lock": "2\n"})
    assert checkouts.output("cat deps/file", commit=spoiled, **cached) == "bad"
    assert checkouts.output("cat deps/file", **cached) == "good"


@slow
def test_what_an_agent_left_in_keep_paths_gets_into_no_entry(lab, checkouts):
    cached = {"setup": "mkdir deps; cp kept/* deps; true", "setup_cache": CACHE, "keep_paths": ["kept"]}
    checkouts.output("mkdir kept; touch kept/bad", **cached)
    lab.commit({"lock": "2\n"})
    assert checkouts.output("ls deps", **cached) == ""


@slow
@pytest.mark.parametrize("setup", ["bash tools/app.sh > deps/out", "cp tools/* deps; bash deps/app* > deps/out"])
def test_a_file_that_setup_names_or_copies_counts_as_a_key(lab, checkouts, setup):
    for word in ("old", "new"):
        lab.commit({"tools/app.sh": f"echo {word}\n"})
        assert checkouts.output("cat deps/out", setup=f"mkdir deps; {setup}", setup_cache=CACHE) == word


@slow
@pytest.mark.parametrize(
    ("more", "teardown", "check", "said"),
    [
        ("mkdir dist; touch dist/app", "", "test -e dist/app", "it also changes dist"),
        ("echo 7 > value.tx?", "", "grep 7 value.txt", "it also changes value.txt"),
        ("echo $PAWL_PORT > deps/port", "", "grep $PAWL_PORT deps/port", "starts a service"),
        ("touch $OUT/up", "rm $OUT/up", "test -e $OUT/up", "has a teardown"),
    ],
)
def test_a_setup_that_does_more_than_install_still_runs(lab, checkouts, more, teardown, check, said):
    setup = f"test -d deps || {{ {INSTALL}; }}; {more}"
    for slot in ("agent-0", "judge-0"):
        checkouts.output(check, slot, setup=setup, teardown=teardown, setup_cache=CACHE)
    assert setups(lab) == 1
    assert said in checkouts.warnings[0]


@slow
def test_a_service_that_setup_starts_runs_in_every_checkout(lab):
    setup = {"command": f"{INSTALL}; sleep 60 & echo $! > $OUT/pid"}
    lab.experiment(setup=setup, gate={"command": "kill -0 $(cat $OUT/pid)"}, setup_cache=CACHE)
    assert "starts a service" in lab.pawl("run", "x").stderr
    assert lab.outcomes() == ["merged"]


@slow
@pytest.mark.parametrize(
    ("cache", "said"),
    [
        (CACHE | {"key_paths": ["lokc"]}, "key_paths (lokc) matches no file"),
        (CACHE | {"paths": ["dpes"]}, "Setup made nothing at setup_cache.paths (dpes)"),
    ],
)
def test_a_pattern_that_matches_nothing_caches_nothing_and_says_so(lab, checkouts, cache, said):
    for _ in range(2):
        checkouts.output("cat deps/link", setup=INSTALL, setup_cache=cache)
    assert setups(lab) == 2
    assert said in checkouts.warnings[0]


@slow
def test_tracked_files_are_not_cached(checkouts):
    failure = checkouts.open(setup=INSTALL, setup_cache=CACHE | {"paths": ["*.txt"]}).set_up()
    assert "matches value.txt, which git tracks" in failure


@slow
def test_a_failed_setup_is_not_stored(lab, checkouts):
    assert "setup exited 3" in checkouts.open(setup=f"{INSTALL}; exit 3", setup_cache=CACHE).set_up()
    assert entries(lab) == []


@slow
def test_a_link_in_a_commit_does_not_lead_the_cache_out_of_the_checkout(lab, checkouts):
    cached = {"setup": "mkdir -p web/deps", "setup_cache": CACHE | {"paths": ["web/deps"]}}
    checkouts.output("true", **cached)
    (lab.out / "deps").mkdir()
    (lab.out / "deps/mine").touch()
    (lab.repo / "web").symlink_to(lab.out)
    lab.git("add", "web")
    lab.git("commit", "-m", "link")
    checkouts.output("true", "judge-0", **cached)
    assert (lab.out / "deps/mine").exists()


@slow
def test_a_restored_virtualenv_runs_its_own_checkouts_code(lab, checkouts):
    lab.commit({"src/app.py": "print(__file__)\n", ".gitignore": ".venv\n"})
    setup = f"""{COUNT}; {sys.executable} -m venv --without-pip .venv
        site=$(echo .venv/lib/*/site-packages)
        echo "import sys; sys.path.append('$PWD/src')" > $site/finder.py
        echo "import finder" > $site/editable.pth
        printf '#!%s\\nimport app, sys; print(sys.prefix)' $PWD/.venv/bin/python > .venv/bin/tool
        chmod 555 .venv/bin/tool; ln -s $PWD/src .venv/source; .venv/bin/tool"""
    probe = ".venv/bin/tool; . .venv/bin/activate; echo $VIRTUAL_ENV; readlink .venv/source"
    for slot in ("agent-0", "judge-0", "judge-10"):
        tree = Pool(lab.repo).path / slot / "tree"
        said = checkouts.output(probe, slot, setup=setup, setup_cache=CACHE | {"paths": [".venv"]})
        assert said.split() == [f"{tree}/src/app.py", f"{tree}/.venv", f"{tree}/.venv", f"{tree}/src"]
    assert setups(lab) == 1


@slow
def test_npm_workspaces_link_to_their_own_checkout(lab, checkouts):
    need("npm")
    lab.commit(
        {
            "package.json": '{"name": "all", "workspaces": ["packages/*"]}',
            "packages/a/package.json": '{"name": "a", "version": "1.0.0"}',
            "packages/a/index.js": "console.log(__filename)",
        }
    )
    cache = {"key_paths": ["**/package.json"], "paths": ["**/node_modules"]}
    setup = f"{COUNT}; npm install --offline --no-audit --no-package-lock"
    for slot in ("agent-0", "judge-0"):
        said = checkouts.output("node -e 'require(\"a\")'", slot, setup=setup, setup_cache=cache)
        assert said == f"{Pool(lab.repo).path}/{slot}/tree/packages/a/index.js"
    assert setups(lab) == 1


@slow
def test_lanes_that_start_at_once_share_one_setup_and_clean_frees_it(lab):
    lab.commit({".gitignore": ""})
    agent = f"{LOWER}; echo v9 > deps/lib/version; touch deps/new"
    gate = {"command": "grep v1 deps/link && test ! -e deps/new"}
    lab.experiment(agent, setup={"command": f"sleep 1; {INSTALL}"}, gate=gate, setup_cache=CACHE)
    lab.run()
    lab.pawl("clean", "x")
    assert entries(lab) == []
    tables = {"setup": {"command": f"sleep 1; {INSTALL}"}, "iteration": {"max_iterations": 4, "parallel": 3}}
    lab.experiment(agent, gate=gate, setup_cache=CACHE, **tables)
    lab.run()
    assert setups(lab) == 2
    assert lab.outcomes().count("merged") >= 2
    assert lab.kept_paths() == ["value.txt"]


@slow
def test_a_runner_killed_during_setup_leaves_no_entry(lab):
    setup = {"command": f"{INSTALL}; test -e $OUT/go || sleep 60; touch deps/whole"}
    lab.experiment(setup=setup, gate={"command": "test -e deps/whole"}, setup_cache=CACHE)
    runner = lab.spawn("run", "x")
    wait_for((lab.out / "setups").exists)
    runner.kill()
    runner.wait()
    (lab.out / "go").touch()
    assert lab.run()[0]["outcome"] == "merged"
    assert setups(lab) == 2


@pytest.mark.parametrize(("limits", "kept"), [({"most_folders": 2}, ["aa", "cc"]), ({"most_bytes": 5}, ["cc"])])
def test_the_store_drops_the_least_used_and_the_half_made(tmp_path, limits, kept):
    store = FolderStore(tmp_path / "store")
    for age, key in enumerate(("aa", "bb"), 1):
        with store.locked(key), store.adding(key) as folder:
            (folder / "file").write_text("10 bytes..")
        os.utime(folder / "size", (age, age))
    store.mark_used(store.folders("aa")[0])
    (store.path / "dd-half").mkdir()
    assert store.folders("dd") == []
    with store.locked("cc"), FolderStore(store.path, **limits).adding("cc") as folder:
        (folder / "file").write_text("10 bytes..")
    assert sorted(path.name[:2] for path in store.path.glob("*-*")) == kept
