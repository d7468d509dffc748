"""Finding the commit that lost a gain, by halving a line of commits. It knows nothing of git or of checkouts."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from runs.attempt.evaluator import RejectedError
from runs.scoring.losses import Effort, StepLoss, is_past_line, measure_step
from runs.scoring.noise import Sampler

# Opens a sampler for a commit, and one for the commit that it is compared with.
OpenPair = Callable[[str, str], AbstractContextManager[tuple[Sampler, Sampler]]]
_TRIES = 3


@dataclass(frozen=True)
class Suspect:
    commit: str
    step: StepLoss  # from the nearest commit before it that can be scored
    is_alone: bool  # that step is proven, and large enough to explain the loss
    untested: list[str]  # the commits in between


class Bisection:
    """Looks for the first commit that is worse than a reference by `line` or more."""

    def __init__(self, open_pair: OpenPair, line: float, effort: Effort) -> None:
        self._open_pair = open_pair
        self._line = line
        self._effort = effort
        self._unscorable: set[str] = set()

    def find(self, reference: str, commits: Sequence[str], last_good: str = "") -> Suspect:
        """`commits` follow the reference, oldest first, and the last is known to be past the line.

        `last_good` is tried first, which passes over losses that were mended before it. A suspect that is no worse
        than its parent comes of a wrong turn, so the search starts again.
        """
        line_of_commits = [reference, *commits]
        for _ in range(_TRIES):
            good, bad = self._narrow(line_of_commits, last_good)
            with self._open_pair(line_of_commits[bad], line_of_commits[good]) as (commit, parent):
                step = measure_step(commit, parent, self._effort)
            if step.is_proven:
                break
        is_alone = step.is_proven and step.loss.high >= self._line
        return Suspect(line_of_commits[bad], step, is_alone, line_of_commits[good + 1 : bad])

    def is_past_line(self, commit: str, reference: str) -> bool | None:
        """None if the commit can't be set up or scored. Raises RejectedError if the reference can't."""
        try:
            with self._open_pair(commit, reference) as (new, old):
                return is_past_line(new, old, self._line, self._effort)
        except RejectedError as error:
            if error.commit != commit:
                raise
            self._unscorable.add(commit)
            return None

    def _narrow(self, commits: Sequence[str], try_first: str) -> tuple[int, int]:
        """The places of a good commit and a bad one, with none between them that can be scored."""
        good = 0
        bad = len(commits) - 1
        while places := [place for place in range(good + 1, bad) if commits[place] not in self._unscorable]:
            place = next((each for each in places if commits[each] == try_first), places[len(places) // 2])
            is_bad = self.is_past_line(commits[place], commits[0])
            if is_bad:
                bad = place
            elif is_bad is not None:
                good = place
        return good, bad
