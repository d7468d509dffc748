"""What Pawl measures around a command is the command's, and all of it."""

import shlex
import subprocess
import sys

import pytest

from runs.scoring.parse import Parser
from tests.support.lab import need

pytestmark = pytest.mark.slow

LOOP = "i=0; while ((i < 1000)); do ((i++)); done"


def run(kind, command):
    return subprocess.run(["bash", "-c", Parser(kind=kind).command_for(command)], capture_output=True, text=True)


def measure(kind, command):
    return Parser(kind=kind).score(run(kind, command).stdout)


def holding(mib, then=""):
    return shlex.join([sys.executable, "-S", "-c", f"import os, time\nheld = b'x' * ({mib} << 20)\n{then}"])


def test_memory_is_not_that_of_pawl():
    assert measure("memory", "true") < 6


def test_memory_is_the_peak_of_a_child_however_brief():
    assert 60 < measure("memory", f"{holding(60)}; {holding(50)}; true") < 90


def test_memory_adds_up_children_that_run_side_by_side_and_counts_shared_pages_once():
    child = holding(60, "time.sleep(1.5)")
    assert 120 < measure("memory", f"{child} & {child}; wait") < 160
    assert 60 < measure("memory", holding(60, "os.fork(); time.sleep(0.3)")) < 90


def test_instructions_count_each_childs_work_once():
    need("valgrind")
    alone = measure("instructions", LOOP)
    assert measure("instructions", LOOP) == alone
    assert alone < measure("instructions", f"{LOOP}; (:); /bin/true") < 1.2 * alone
    assert 1.8 * alone < measure("instructions", f"bash -c '{LOOP}'; {LOOP}") < 2.2 * alone


@pytest.mark.parametrize("kind", ["time", "memory"])
def test_a_failed_command_keeps_its_code_and_words_and_has_no_figure(kind):
    done = run(kind, "echo '0.1 s'; exit 3")
    assert (done.returncode, done.stdout, done.stderr) == (3, "", "0.1 s\n")
