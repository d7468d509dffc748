"""A bare remote for the lab's repository, and somebody who pushes to it from a clone of their own."""


class Colleague:
    def __init__(self, lab, name="origin"):
        self.lab = lab
        self.remote = lab.base / f"{name}.git"
        self.clone = lab.base / f"{name}-colleague"
        lab.git("clone", "-q", "--bare", ".", str(self.remote))
        lab.git("remote", "add", name, str(self.remote))
        lab.git("fetch", "-q", name)
        lab.git("clone", "-q", str(self.remote), str(self.clone))

    def git(self, *args):
        return self.lab.git("-C", str(self.clone), *args)

    def push(self, files, branch="main", *, amend=False):
        """Commit the files on top of the remote's branch, push that, and return the commit. None deletes a file."""
        self.git("fetch", "-q")
        self.git("switch", "-q", "--detach", f"origin/{branch}")
        for name, text in files.items():
            if text is None:
                (self.clone / name).unlink()
            else:
                (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
                (self.clone / name).write_text(text)
                self.git("add", "--force", name)
        self.git("commit", "-qam", "A colleague's work", *(["--amend"] if amend else []))
        self.git("push", "-q", *(["--force"] if amend else []), "origin", f"HEAD:refs/heads/{branch}")
        return self.git("rev-parse", "HEAD")

    def sees(self, branch):
        """The commit of the remote's branch."""
        return self.lab.git(f"--git-dir={self.remote}", "rev-parse", branch)
