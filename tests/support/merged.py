"""An experiment's work, merged into main as people do it."""

from tests.support.kept import HandMadeRun


def two_kept(lab, **tables):
    """A run whose two changes take the score from 100 to 80. The repository is left on main."""
    run = HandMadeRun(lab, **tables)
    run.keep(a=15)
    run.keep(b=15)
    run.save(target="main")
    lab.git("checkout", "-q", "main")
    return run


def merge(lab, way):
    """Returns main's new commit."""
    if way == "squash":
        lab.git("merge", "--squash", "pawl/x")
        lab.git("commit", "-qm", "Lower the score (#7)")
    elif way == "rebase":
        lab.git("cherry-pick", "main..pawl/x")
    else:
        lab.git("merge", "--no-edit", "--ff-only" if way == "fast-forward" else "--no-ff", "pawl/x")
    return lab.git("rev-parse", "HEAD")
