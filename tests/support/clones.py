"""Clones of every kind, and Pawl's checkouts of them, made in the test's own process."""

import subprocess

from runs.git.checkout import Checkout
from runs.git.repository import Repository


class Clones:
    def __init__(self, lab, monkeypatch):
        self.lab = lab
        for name, value in lab.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        self.tree = lab.base / "slot/tree"
        (lab.base / ".gitconfig").write_text(
            "[user]\nname = dev\nemail = dev@example.invalid\n[init]\ndefaultBranch = main\n"
            "[uploadpack]\nallowFilter = true\n[alias]\nsub = -c protocol.file.allow=always submodule --quiet\n"
        )

    def sh(self, script, cwd=None, *, fails=False):
        """Run a script, by default in the user's clone."""
        done = subprocess.run(
            ["bash", "-ec", script], cwd=cwd or self.lab.repo, env=self.lab.env, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout.strip()

    def inside(self, script, **options):
        return self.sh(script, self.tree, **options)

    def clone(self, flags=""):
        """Publish the lab's repository as remote.git, and go on in a clone of that."""
        self.sh(f'git clone -q --bare . ../remote.git; git clone -q {flags} "file://$HOME/remote.git" ../clone')
        self.lab.repo = self.lab.base / "clone"

    def add_submodules(self):
        """vendor/lib holds lib.txt, and its own submodule holds deep/deep.txt. Both URLs are relative."""
        self.sh(
            """
            git init -q ../deep; cd ../deep; echo 3 > deep.txt; git add .; git commit -qm deep
            git init -q ../lib; cd ../lib; echo 2 > lib.txt; echo '*.o' > .gitignore
            git sub add ../deep deep; git add .; git commit -qm lib; git tag -am one v1
            cd ../repo; git sub add --name the.lib ../lib vendor/lib; git sub update --init --recursive
            git commit -qm submodules
            """
        )

    def open(self, keep_paths=()):
        """The slot's checkout, as a new process finds it."""
        return Checkout(Repository(self.lab.repo), self.tree, self.lab.base / "slot/git", keep_paths)

    def checkout(self, revision="HEAD", keep_paths=()):
        checkout = self.open(keep_paths)
        checkout.reset(self.lab.git("rev-parse", revision), "pawl/x")
        return checkout
