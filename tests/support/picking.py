"""Runs to pick from, with a bare remote."""

from tests.support.kept import HandMadeRun


def with_three_changes(lab, **tables):
    """The attempt 1 gains 10 in a, 2 is discarded, and 3 and 4 gain nothing in b and 5 in c, as the combination 5."""
    run = HandMadeRun(lab, **tables)
    run.keep(fields={"summary": "Parsed each row <b>once</b>.", "usage": {"usd": 1.5}, "cost_basis": "billed"}, a=15)
    run.record("discarded", 90, 95)
    run.hold("Renamed a variable.")
    run.hold("Joined the strings at the end.")
    run.combine({3: {"b": "025"}, 4: {"c": 20}})
    leave(run)
    return run


def keep_files(run, files):
    """Keep a change to files that need not be scored."""
    before = run.score()
    run.lab.write(files)
    number = run.count + 1
    run.commits[number] = run.lab.commit(files, f"pawl iter {number}: score {run.score()}")
    run.record("merged", before, run.score(), commit=run.commits[number])


def leave(run):
    """Go back to main, which is the run's target, and push that to a new remote."""
    lab = run.lab
    run.save(target="main")
    lab.git("switch", "-q", "main")
    lab.git("init", "-q", "--bare", "-b", "main", str(lab.base / "remote.git"))
    lab.git("remote", "add", "origin", str(lab.base / "remote.git"))
    lab.git("push", "-q", "origin", "main")


def push_as_colleague(lab, branch, files):
    """A commit on the remote's branch, of which no ref here knows."""
    lab.git("fetch", "-q", str(lab.base / "remote.git"), branch)
    lab.git("switch", "-q", "--detach", "FETCH_HEAD")
    commit = lab.commit(files, "A colleague's work")
    lab.git("push", "-q", str(lab.base / "remote.git"), f"HEAD:{branch}")
    lab.git("switch", "-q", "main")
    return commit
