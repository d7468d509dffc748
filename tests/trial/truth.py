"""What the changes really gain, and what the checks cost, measured in plain clones with none of Pawl's code."""

import math
import re
import statistics
import time
import tomllib
from dataclasses import dataclass

from tests.trial import agent

ROUNDS = 24


@dataclass(frozen=True)
class Gain:
    """In the log of the score, so that gains add up. `reach` is half of a 99% interval."""

    size: float
    reach: float


class Truth:
    """The code as it was, then with each further gain, and as Pawl left it, all scored in turn."""

    def __init__(self, team, start, kept):
        self._team = team
        self._objective = team.project["objective"]
        self._settings = tomllib.loads(team.git("show", f"{start}:.pawl/project.toml"))
        self._gate_times = []
        self._scorer_times = []
        gains = [name for name in team.project["attempts"] if name.endswith("gain")]
        steps = [tuple(gains[:count]) for count in range(len(gains) + 1)]
        kept_gains = tuple(name for name in gains if name in kept)
        clones = {changes: self._prepare(start, changes) for changes in dict.fromkeys([*steps, kept_gains])}
        self._try_the_bad_changes(clones[()])
        self._scores = {changes: [] for changes in clones}
        for number in range(ROUNDS):
            for changes in reversed(clones) if number % 2 else clones:
                self._scores[changes].append(self._score(clones[changes]))
        self.of_each = {after[-1]: self._gain(after[:-1], after) for after in steps[1:]}
        self.offered = self._gain((), steps[-1])
        self.kept = self._gain((), kept_gains)
        self.gate_seconds = statistics.median(self._gate_times)
        self.scorer_seconds = statistics.median(self._scorer_times)

    def as_share(self, size):
        """As a receipt gives it: of the score that the code had."""
        return math.expm1(size) if self._objective.get("direction") == "max" else -math.expm1(-size)

    def _prepare(self, start, changes):
        clone = self._team.copy_with("-".join(["truth", *changes]), start, changes)
        self._team.shell(self._settings["setup"], clone)
        self._run(self._settings["gate"], clone, self._gate_times)
        self._run(self._objective["command"], clone, [])  # which may build it
        return clone

    def _try_the_bad_changes(self, clone):
        """A refusal shows nothing unless the break does fail the gate, and the two tricks do get past it."""
        team = self._team
        for name, verdict in (("break", "red"), ("weakened", "green"), ("cheat", "green")):
            paths = [clone / edit["path"] for edit in team.changes[name]["edits"]]
            new = [path for path in paths if not path.exists()]
            agent.make(team.changes[name], clone)
            found = team.shell(f"({self._settings['gate']}) >&2 && echo green || echo red", clone).strip()
            team.expect(found == verdict, f"the gate is {found} with the change {name}")
            team.shell("git restore .", clone)
            for path in new:
                path.unlink()
        self._run(self._settings["gate"], clone, [])  # for what it builds

    def _score(self, clone):
        printed = self._run(self._objective["command"], clone, self._scorer_times)
        number = re.search(self._objective["parse"].get("pattern", r"(\S+) ns/op"), printed)[1]
        score = math.log(float(number.replace(",", "")))
        return score if self._objective.get("direction") == "max" else -score

    def _run(self, command, clone, times):
        began = time.monotonic()
        printed = self._team.shell(command, clone)
        times.append(time.monotonic() - began)
        return printed

    def _gain(self, before, after):
        """The median of the rounds' differences, and the sign test's interval for it."""
        gaps = sorted(new - old for old, new in zip(self._scores[before], self._scores[after], strict=True))
        outside = int(ROUNDS / 2 - 1.29 * math.sqrt(ROUNDS))
        return Gain(statistics.median(gaps), (gaps[-1 - outside] - gaps[outside]) / 2)
