"""Cards with steps, and a one-line worker for them."""

from tests.support.missions import card


def step(key, *inner, **keys):
    return {"key": key, "brief": f"Do {key}.", **({"steps": list(inner)} if inner else {}), **keys}


def in_steps(*steps, key="a", **keys):
    """A card. A step is its key, or its whole table."""
    return card(key, steps=[step(each) if isinstance(each, str) else each for each in steps], **keys)


def worker(**by_step):
    """Notes each step in $OUT/steps, and writes its file, unless it is given a command. `whole` is for a rework."""
    cases = "".join(f"{key}) {command};; " for key, command in by_step.items())
    writes = 'echo "$PAWL_ATTEMPT" > "${PAWL_STEP:-$PAWL_CARD}.txt"'
    return f'echo "${{PAWL_STEP:--}}" >> $OUT/steps; case "${{PAWL_STEP:-whole}}" in {cases}*) {writes};; esac'


def files_by_commit(lab, branch):
    """The step and the files of each commit that the mission has landed, oldest first."""
    commits = lab.git("rev-list", "--reverse", "--first-parent", "--grep=^Pawl-Card:", f"main..{branch}").split()
    return [
        (
            lab.git("log", "-1", "--format=%(trailers:key=Pawl-Step,valueonly)", commit).strip(),
            lab.git("diff", "--name-only", f"{commit}^", commit).split(),
        )
        for commit in commits
    ]


def worked(lab):
    """The step of each run of that worker so far, with "-" for one on no step."""
    path = lab.out / "steps"
    return path.read_text().split() if path.exists() else []
