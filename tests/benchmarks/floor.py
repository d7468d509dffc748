"""What git alone costs for one kept iteration, by two recipes."""

import subprocess


class GitAlone:
    def __init__(self, lab):
        self._repo, self._base = lab.repo, lab.base
        identity = {f"GIT_{who}_{what}": "floor" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        self._env = lab.env | identity
        self._edits = 0
        for branch in ("fresh", "floor"):
            lab.git("branch", branch)

    def fresh(self):
        """A new linked worktree each time."""
        tree = self._base / "fresh"
        self._git(self._repo, f"worktree add --detach {tree} fresh")
        self._edit(tree)
        for command in ("add -A", "diff --cached", "commit -qm kept", "update-ref refs/heads/fresh HEAD"):
            self._git(tree, command)
        self._git(self._repo, f"worktree remove --force {tree}")

    def floor(self):
        """Two reused checkouts, the agent's and the judge's, each with an index of its own."""
        agent, judge = self._checkout("agent"), self._checkout("judge")
        agent("read-tree --reset -u floor")
        agent("clean -qffdx")
        self._edit(self._base / "agent")
        agent("add -A")
        commit = self._git(self._repo, f"commit-tree -p floor -m kept {agent('write-tree')}")
        self._git(self._repo, f"diff-tree -p --binary floor {commit}")
        judge(f"read-tree --reset -u {commit}")
        judge("clean -qffdx")
        self._git(self._repo, f"update-ref refs/heads/floor {commit}")

    def _checkout(self, name):
        tree = self._base / name
        tree.mkdir(exist_ok=True)
        env = {"GIT_DIR": f"{self._repo}/.git", "GIT_WORK_TREE": str(tree), "GIT_INDEX_FILE": f"{tree}.index"}
        return lambda command: self._git(tree, command, env)

    def _edit(self, tree):
        self._edits += 1
        (tree / "value.txt").write_text(f"edit {self._edits}\n")

    def _git(self, cwd, command, env=None):
        argv = ["git", "-c", "gc.auto=0", *command.split()]
        done = subprocess.run(argv, cwd=cwd, env=self._env | (env or {}), check=True, capture_output=True, text=True)
        return done.stdout.strip()
