"""Package managers, and programs in places that the sandbox hides, work inside it."""

import io
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from runs.attempt.scripts import Script
from runs.process.package_caches import PackageCaches
from tests.support.lab import lacking, need, need_sandbox

RUSTUP_HOME = Path.home() / ".rustup"  # the lab has a HOME of its own
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("env", "writable", "variable", "place"),
    [
        ({}, [], "npm_config_cache", "/tmp/.downloads/npm"),
        ({}, ["/h/.npm"], "npm_config_cache", "/h/.npm"),
        ({"NPM_CONFIG_CACHE": "/c"}, [], "NPM_CONFIG_CACHE", "/tmp/.downloads/npm"),
        ({"UV_CACHE_DIR": ".cache"}, [], "UV_CACHE_DIR", ".cache"),
        ({"XDG_CACHE_HOME": "/x"}, ["/x/pip"], "PIP_CACHE_DIR", "/x/pip"),
        ({}, ["/h/.cache/go-build"], "GOMODCACHE", "/own/go/pkg/mod"),
        ({"SPAWN_WRAP_SHIM_ROOT": "/w"}, ["/w"], "SPAWN_WRAP_SHIM_ROOT", "/w"),
        ({"YARN_CACHE_FOLDER": "/c"}, [], "YARN_CACHE_FOLDER", "/own/xdg/yarn"),
    ],
)
def test_a_cache_is_the_checkouts_own_unless_the_users_is_writable(env, writable, variable, place):
    caches = PackageCaches(Path("/own"), [Path(path) for path in writable])
    assert caches.variables({"HOME": "/h", **env})[variable] == place


@slow
def test_npm_ci_works(lab, checkouts):
    need_sandbox()
    need("npm")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {
            "package.json": b'{"name": "dep", "version": "1.0.0"}',
            "index.js": b"exports.n = 7",
        }.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    lab.commit({"dep.tgz": packed.getvalue(), "package.json": '{"dependencies": {"dep": "file:dep.tgz"}}'})
    setup = "npm install --offline --no-audit --package-lock-only && npm ci --offline --no-audit"
    assert checkouts.output("node -p 'require(\"dep\").n'", setup=setup, sandbox=[]) == "7"
    assert not (lab.base / ".npm").exists()


@slow
def test_go_builds_with_the_modules_that_the_user_has_downloaded(lab, checkouts):
    need_sandbox()
    need("go")
    versions = lab.base / "proxy/example.test/dep/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (versions / "v1.0.0.mod").write_text("module example.test/dep\n")
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.test/dep@v1.0.0/dep.go", "package dep\nconst N = 7\n")
    lab.write(
        {
            "go.mod": "module app\ngo 1.18\nrequire example.test/dep v1.0.0\n",
            "app.go": 'package app\nimport "example.test/dep"\nconst N = dep.N\n',
        }
    )
    lab.env |= {"GOSUMDB": "off", "GOPROXY": "off", "GOFLAGS": "-modcacherw"}
    outside = lab.env | {"GOPROXY": f"file://{lab.base}/proxy"}
    subprocess.run(["go", "mod", "tidy"], cwd=lab.repo, env=outside, check=True)
    lab.git("add", "-A")
    lab.git("commit", "-m", "go")
    assert checkouts.output("go build ./... && echo built", sandbox=[]) == "built"


@slow
def test_cargo_fetches_and_builds(lab, checkouts):
    need_sandbox()
    need("cargo")
    lab.env["RUSTUP_HOME"] = str(RUSTUP_HOME)
    lab.commit({"Cargo.toml": '[package]\nname = "dep"\nversion = "1.0.0"\n', "src/lib.rs": "pub const N: u8 = 7;"})
    lab.git("clone", "-q", ".", str(lab.base / "dep"))
    manifest = f'[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\ndep.git = "file://{lab.base}/dep"\n'
    lab.commit({"Cargo.toml": manifest, "src/lib.rs": "extern crate dep;"})
    assert checkouts.output("cargo check --offline && echo built", setup="cargo fetch", sandbox=[]) == "built"


@slow
def test_what_one_use_puts_in_a_cache_reaches_no_other_and_not_the_user(lab, checkouts):
    need_sandbox()
    (lab.base / ".cache/browsers").mkdir(parents=True)
    (lab.base / ".cache/browsers/chrome").write_text("mine\n")
    lab.commit({"lock": "1\n"})
    places = "$npm_config_cache $PIP_CACHE_DIR $CARGO_HOME $GOMODCACHE $XDG_CACHE_HOME/yarn"
    command = f"""cat $XDG_CACHE_HOME/browsers/chrome $CARGO_HOME/crate
        for place in {places}; do mkdir -p $place; test ! -e $place/bad && touch $place/bad || exit 1; done"""
    setup = "mkdir deps; echo fetched > $CARGO_HOME/crate"
    for cache in (None, {"key_paths": ["lock"], "paths": ["deps"]}):
        for slot in ("agent-0", "agent-0", "judge-0"):
            assert checkouts.output(command, slot, setup=setup, setup_cache=cache, sandbox=[]) == "mine\nfetched"
    assert [path for path in lab.base.rglob("bad") if lab.home not in path.parents] == []


@slow
def test_a_write_that_the_sandbox_refuses_names_the_remedy(checkouts):
    need_sandbox()
    assert "add it to the agent's sandbox_paths" in checkouts.open(setup="mkdir ~/.m2", sandbox=[]).set_up()


@pytest.fixture
def in_run():
    for parent in ("/run/lock", "/run"):
        try:
            folder = tempfile.TemporaryDirectory(dir=parent)
        except OSError:
            continue
        with folder:
            yield Path(folder.name)
        return
    lacking("a writable folder in /run")


def install(prefix):
    """As npm does: bin holds a link into lib."""
    script = prefix / "lib/node_modules/tool/cli"
    script.parent.mkdir(parents=True)
    script.write_text('#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/words"\n')
    script.chmod(0o755)
    script.with_name("words").write_text("found\n")
    (prefix / "bin").mkdir()
    (prefix / "bin/tool").symlink_to("../lib/node_modules/tool/cli")
    return prefix


@slow
@pytest.mark.parametrize("layout", ["a link in /run", "in /run", "a link to /run", "in PAWL_HOME"])
def test_a_program_on_the_path_is_found_wherever_it_is(lab, checkouts, in_run, layout):
    need_sandbox()
    prefix = in_run / "shell"
    if layout == "a link in /run":
        prefix.symlink_to(install(lab.base / "node"))
    elif layout == "in /run":
        install(prefix)
    elif layout == "a link to /run":
        (lab.base / "bin").mkdir()
        (lab.base / "bin/tool").symlink_to(install(prefix) / "bin/tool")
        prefix = lab.base
    else:
        prefix = install(lab.home / "tools")
    (in_run / "private").touch()
    lab.env["PATH"] = f"{prefix}/bin:{prefix}/bin:{lab.env['PATH']}"
    assert checkouts.output(f"tool && test ! -e {in_run}/private", sandbox=[]) == "found"


@slow
def test_the_path_uncovers_nothing_that_is_held_out(lab, checkouts):
    need_sandbox()
    held = install(lab.base / "held")
    lab.env["PATH"] = f"{held}/bin:{lab.home}:{lab.env['PATH']}"
    workspace = checkouts.open(sandbox=[], held_out=[held])
    (lab.home / "secret_key").touch()
    assert workspace.run("gate", Script("tool || ls $PAWL_HOME/secret_key", 60)).code == 2


@slow
def test_a_sandbox_that_is_on_its_way_out_is_not_taken_for_a_service(lab):
    need_sandbox()
    program = (
        "from pathlib import Path\n"
        "from runs.process.shell import Shell, ShellCommand\n"
        "from runs.process.secrets import Secrets\n"
        "shell = Shell('PAWL_TEST', lambda: False)\n"
        "for text in ['true'] * 100 + ['sleep 60 &']:\n"
        "    box = ['bwrap', '--ro-bind', '/', '/', '--unshare-pid']\n"
        "    shell.run(ShellCommand(text, Path(), {}, 60, Path('log'), Secrets({}), wrapper=box), linger=True)\n"
        "    print(shell.has_lingering)\n"
        "    shell.end_lingering()\n"
    )
    seen = subprocess.run([sys.executable, "-c", program], cwd=lab.out, env=lab.env, capture_output=True, text=True)
    assert seen.stdout.split() == ["False"] * 100 + ["True"], seen.stderr
