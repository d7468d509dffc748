"""A real repository and a PAWL_HOME, with the real `pawl` command run in them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import tomli_w

from runs.process import sandbox

PAWL = str(Path(sys.executable).with_name("pawl"))
RECORDINGS = Path(__file__).parent.parent / "data/agents"
IS_CI = bool(os.environ.get("CI"))  # read before any test replaces the environment
MARKS = "%(trailers:key=Pawl-Attempt,key=Pawl-Score,valueonly,separator=%x20)"  # of a kept commit, for git log
LOWER = "echo $((100 - {iter})) > value.txt"


def need(program):
    if path := shutil.which(program):
        return path
    return lacking(program)


def need_sandbox():
    need("bwrap")
    if obstacle := sandbox.unavailable_reason():
        lacking(f"a working bwrap: {obstacle}")


def replay(recording):
    return f"cat {RECORDINGS / recording}.jsonl"


def lacking(what):
    (pytest.fail if IS_CI else pytest.skip)(f"needs {what}")


def wait_for(condition, timeout=40):
    give_up = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.02)
    return found


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Lab:
    """The repository holds value.txt (100) and score.sh, which prints it. Commands can leave notes in $OUT."""

    def __init__(self, base, repo="repo", home="home"):
        self.base, self.repo, self.home, self.out = base, base / repo, base / home, base / "out"
        self.repo.mkdir()
        self.out.mkdir(exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(base),
            "PAWL_HOME": str(self.home),
            "OUT": str(self.out),
            "PAWL_MEASURE_LOCK": str(base),  # so that tests don't wait for each other
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
        }
        self.folder = self.repo / ".pawl/x"
        self.enter = []  # the command that enters the namespace in which it runs all others, if it has one
        self._started = []
        self.git("init", "-qb", "main")
        self.commit({"value.txt": "100\n", "score.sh": "cat value.txt\n"})

    def git(self, *args):
        command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.invalid", *args]
        command = self._inside(command, self.repo)
        done = subprocess.run(command, cwd=self.repo, env=self.env, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="work"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def sign_with_ssh(self):
        """Make a key, and have the repository's git config sign and verify with it. Returns its file."""
        key = self.base / "signing-key"
        subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        (self.base / "signers").write_text(f"* {key.with_suffix('.pub').read_text()}")
        self.git("config", "gpg.format", "ssh")
        self.git("config", "user.signingKey", str(key))
        self.git("config", "gpg.ssh.allowedSignersFile", str(self.base / "signers"))
        return key

    def experiment(self, command=LOWER, *, n=1, name="x", flavor="pawl", **tables):
        config = {
            "objective": {"command": "bash score.sh", "direction": "min"},
            "iteration": {"max_iterations": n},
            "schedule": {"total_budget": "1h"},
            "agent": {"command": command, "stdin": "prompt"} if command else {},
        }
        if flavor == "pawl":
            config["canary"] = False  # its extra runs would only slow the tests that are not about it
        for table, keys in tables.items():
            config[table] = config.get(table, {}) | keys if isinstance(keys, dict) else keys
        self.folder = self.repo / f".{flavor}" / name
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "config.toml").write_text(tomli_w.dumps(config))
        (self.folder / "program.md").write_text("# Lower the value\n")

    def pawl(self, *args, code=0, cwd=None):
        command = self._inside([PAWL, *args], cwd or self.repo)
        done = subprocess.run(command, cwd=cwd or self.repo, env=self.env, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def run(self, *args, code=0):
        self.pawl("run", self.folder.name, *args, code=code)
        return self.records()

    def spawn(self, *args, **options):
        options = {
            "env": self.env,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "cwd": self.repo,
        } | options
        command = self._inside([PAWL, *args], options["cwd"])
        self._started.append(subprocess.Popen(command, start_new_session=True, **options))
        return self._started[-1]

    def noted(self, name):
        """Wait for a command to write a line to $OUT/NAME."""
        path = self.out / name
        wait_for(lambda: path.exists() and path.read_text().endswith("\n"))
        return path.read_text().strip()

    def lines(self, name):
        path = self.folder / name
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def records(self):
        return self.lines("iterations.jsonl")

    def outcomes(self):
        return [record["outcome"] for record in self.records()]

    def state(self):
        return json.loads((self.folder / "state.json").read_text())

    def status(self):
        return json.loads(self.pawl("status", self.folder.name, "--json").stdout)["status"]

    def artifact(self, number, name):
        return (self.folder / f"iter-{number:04}" / name).read_text(errors="replace")

    def kept(self, path="value.txt"):
        return self.git("show", f"pawl/{self.folder.name}:{path}")

    def kept_paths(self):
        return self.git("diff", "--name-only", "main", f"pawl/{self.folder.name}").splitlines()

    def _inside(self, command, cwd):
        return [*self.enter, "env", f"--chdir={cwd}", *command] if self.enter else command

    def close(self):
        """End what this test started: $OUT is unique to it, and all its descendants inherit it."""
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("OUT") == str(self.out) and process.is_running():
                process.kill()
        for process in self._started:
            process.wait()
