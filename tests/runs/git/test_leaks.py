"""The secret scan reads content, whatever git's attributes say."""

import subprocess

import pytest

from runs.git.candidate import capture
from runs.process.secrets import Secrets
from tests.support.lab import need

pytestmark = pytest.mark.slow
KEY = "sk-live-0123456789abcdef"
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"
FILTER = f"git config filter.rot.clean '{ROT13}'; git config filter.rot.smudge '{ROT13}'"
# What the user's repository has, and what the agent does.
HIDDEN = {
    "plain": ("true", "echo $KEY > deps.lock"),
    "no diff": ("echo '*.lock -diff' > .gitattributes", "echo $KEY > deps.lock"),
    "info/attributes": ("echo '*.lock binary' > .git/info/attributes", "echo $KEY > deps.lock"),
    "the agent's attributes": ("true", "echo '* binary' > .gitattributes; echo $KEY > deps.lock"),
    "textconv": ("echo '*.lock diff=x' > .gitattributes; git config diff.x.textconv true", "echo $KEY > deps.lock"),
    "a filter": (f"echo '*.lock filter=rot' > .gitattributes; {FILTER}", "echo $KEY > deps.lock"),
    "the agent's filter": (FILTER, "echo '*.lock filter=rot' > .gitattributes; echo $KEY > deps.lock"),
    "lfs": ("echo '*.lock filter=lfs' > .gitattributes; git lfs install --local", "echo $KEY > deps.lock"),
    "nul": ("true", r"printf 'a\0%s' $KEY > deps.lock"),
    "utf-16": ("true", "echo $KEY | iconv -t utf-16 > deps.lock"),
    "utf-16 as text": ("echo '*.lock diff' > .gitattributes", "echo $KEY | iconv -t utf-16be > deps.lock"),
    "a link": ("echo '* -diff' > .gitattributes", "ln -s $KEY deps.lock"),
    "a name": ("true", "mkdir $KEY; touch $KEY/empty"),
    "several lines": ("true", r"printf 'first-0123\nsecond-4567' > deps.lock"),
}


@pytest.fixture
def change(lab, clones):
    """Takes a change, and returns whether it leaks, and its saved diff."""

    def take(users, agents):
        if "lfs" in users:
            need("git-lfs")
        clones.sh(f"KEY={KEY}; {users}; git add -A")
        tip = lab.commit({"other.txt": "other"})
        checkout = clones.checkout(tip)
        clones.inside(f"KEY={KEY}; echo 99 > value.txt; {agents}")
        secrets = Secrets({"API_KEY": KEY, "SIGNING_KEY": "first-0123\nsecond-4567"})
        candidate = capture(checkout, tip, tip).save_redacted_diff(checkout.git, lab.out / "diff", secrets)
        return candidate.leaks, (lab.out / "diff").read_bytes()

    return take


@pytest.mark.parametrize("case", HIDDEN)
def test_a_new_secret_is_found_and_is_not_in_the_diff(lab, change, case):
    leaks, diff = change(*HIDDEN[case])
    assert leaks
    assert b"value.txt" in diff
    assert KEY.encode() not in diff.replace(b"\0", b"")
    assert b"second-4567" not in diff
    assert b"GIT binary patch" not in diff.partition(b"a/deps.lock")[2].partition(b"a/value.txt")[0]


@pytest.mark.parametrize("case", ["plain", "no diff", "a filter", "lfs", "utf-16"])
def test_a_secret_that_the_file_held_already_is_no_leak(change, case):
    leaks, diff = change("; ".join(HIDDEN[case]), "echo more >> deps.lock")
    assert not leaks
    assert KEY.encode() not in diff
    assert b"GIT binary patch" not in diff


def test_a_binary_file_with_no_secret_keeps_its_patch(lab, change):
    leaks, diff = change("echo $KEY > old.txt", r"printf 'a\0b' > data.bin; rm old.txt")
    assert not leaks
    subprocess.run(["git", "apply", "--include=data.bin"], input=diff, cwd=lab.repo, check=True)
    assert (lab.repo / "data.bin").read_bytes() == b"a\0b"
