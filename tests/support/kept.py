"""An experiment whose kept changes are real commits, and whose records are written by hand.

The score is the sum of the files a, b, c and theirs, which start at 25 each.
"""

import json

from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.results.credit import find_credit
from runs.experiment.results.receipt import make_receipt
from runs.experiment.settings.config import load_config
from runs.files import documents

PARTS = ("a", "b", "c", "theirs")
SUM = "cat a b c theirs | awk '{ sum += $1 } END { print sum }'\n"
TIMES = {"started_at": "2030-01-01T00:00:00Z", "ended_at": "2030-01-01T00:00:01Z"}


def add_parts(lab):
    return lab.commit({**dict.fromkeys(PARTS, "25\n"), "score.sh": SUM})


class HandMadeRun:
    """The repository stays on the experiment's branch, so that a test can change that as a person would."""

    def __init__(self, lab, **tables):
        self.lab = lab
        self.base = add_parts(lab)
        lab.experiment(**tables)
        self.folder = Folder(lab.repo, "x")
        self.commits = {}
        self.count = 0
        lab.git("checkout", "-qb", "pawl/x")
        self.state = State(
            experiment="x",
            branch="pawl/x",
            base_commit=self.base,
            started_at=TIMES["started_at"],
            deadline=TIMES["started_at"],
            stop_reason="max_iterations",
            best_score=100,
            best_iter=0,
            best_commit=self.base,
        )
        self.take_up_scorer(baseline=100)

    def take_up_scorer(self, baseline, **state):
        """What a run does when it starts with today's config."""
        objective = load_config(self.folder).objective
        self.checks = {
            "scorer": objective.command,
            "scorer_hash": objective.fingerprint,
            "direction": objective.direction,
            "accept": "proven",
        }
        yardstick = {"scorer": objective.fingerprint, "base_commit": self.base, "baseline_score": baseline}
        self.folder.baseline_file.write_text(json.dumps(yardstick))
        self.save(baseline_score=baseline, direction=objective.direction, **state)

    def save(self, **fields):
        self.state = self.state.model_copy(update=fields)
        documents.save(self.folder.state, self.state)

    def score(self):
        return sum(int((self.lab.repo / name).read_text()) for name in PARTS)

    def commit(self, number, **parts):
        files = {name: f"{value}\n" for name, value in parts.items()}
        self.lab.write(files)
        self.commits[number] = self.lab.commit(files, f"pawl iter {number}: score {self.score()}")
        return self.commits[number]

    def keep(self, evidence=None, fields=None, **parts):
        before = self.score()
        commit = self.commit(self.count + 1, **parts)
        self.record("merged", before, self.score(), evidence, commit=commit, **fields or {})

    def hold(self, summary=""):
        self.record("discarded", 100, 97, {"finding": "promising"}, summary=summary)

    def combine(self, changes, evidence=None):
        """`changes` has the files of each held attempt, by its number."""
        before = self.score()
        commits = [self.commit(number, **parts) for number, parts in changes.items()]
        self.record(
            "merged", before, self.score(), evidence, includes=list(changes), commits=commits, commit=commits[-1]
        )

    def record(self, outcome, before, score, evidence=None, **fields):
        self.count += 1
        gain = dict.fromkeys(("value", "low", "high"), before - score)
        evidence = {"gain": gain, "incumbent_score": before, "checks": self.checks, **(evidence or {})}
        record = {"iter": self.count, **TIMES, "outcome": outcome, "score": score, "samples": [score] * 3}
        with self.folder.journal.open("a") as journal:
            journal.write(json.dumps({**record, "evidence": evidence, **fields}) + "\n")
        best = {"best_score": score, "best_iter": self.count, "best_commit": fields.get("commit")}
        self.save(iterations_completed=self.count, **best if outcome == "merged" else {})

    def colleague(self, value=5, on="main"):
        """A colleague's speed-up, on a branch of theirs."""
        self.lab.git("checkout", "-q", on)
        commit = self.lab.commit({"theirs": f"{value}\n"}, "A colleague's speed-up")
        self.lab.git("checkout", "-q", "pawl/x")
        return commit

    def mend(self, branch="pawl/x", **parts):
        """A card's commit on the branch that is checked out. With no `branch`, it is an ordinary mission's."""
        trailers = "Pawl-Mission: 1\nPawl-Card: bound" + (f"\nPawl-Mends: {branch}" if branch else "")
        return self.lab.commit({name: f"{value}\n" for name, value in parts.items()}, f"Bound it\n\n{trailers}")

    def drop(self, number):
        self.lab.git("rebase", "-q", "--onto", f"{self.commits[number]}^", self.commits[number])

    def revert(self, *numbers):
        self.lab.git("revert", "--no-edit", *(self.commits[number] for number in numbers))

    def credit(self):
        return find_credit(self.folder, self.state)

    def fates(self):
        return {change.iter: change.fate for change in self.credit().changes}

    def credited_files(self):
        credit = self.credit()
        return self.lab.git("diff", "--name-only", credit.without, credit.tip).split()

    def receipt(self):
        return make_receipt(self.folder)

    def drop_unreachable(self):
        (self.lab.repo / ".git/ORIG_HEAD").unlink(missing_ok=True)
        self.lab.git("reflog", "expire", "--expire=now", "--all")
        self.lab.git("gc", "-q", "--prune=now")

    def noisy(self, outcome, share, speed=1, evidence=None, **fields):
        """A record that gains this share beside its incumbent, on a machine that takes `speed` times as long."""
        before = self.score() * speed
        gain = {"value": before * share, "low": before * (share - 0.02), "high": before * (share + 0.02)}
        score = before * (1 - share)
        evidence = {"gain": gain, "noise": before * 0.015, **(evidence or {})}
        self.record(outcome, before, score, evidence, samples=[score * 0.99, score, score * 1.01], **fields)
        self.save(noise=evidence["noise"])
