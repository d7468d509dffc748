"""The checkouts in which an attempt gates and scores commits."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from runs.attempt.evaluator import CommitToCheck, Evaluator, Scorer, open_evaluator
from runs.attempt.sampling import sampler_of
from runs.attempt.scripts import Script
from runs.card.running.scored_before import KnownScores, ScoredBefore
from runs.card.running.session import AttemptSession
from runs.files.atomic import make_folder
from runs.scoring import machine_lock
from runs.scoring.seeds import PairedSeeds


@dataclass(frozen=True)
class CardSamplers:
    """An attempt's evaluator, and the commits that its work is compared with."""

    session: AttemptSession
    evaluator: Evaluator
    seeds: PairedSeeds
    work: str = ""  # the commit that is measured, once there is one
    rival: str = ""  # a commit to compare it with, in place of its start

    @property
    def start(self) -> CommitToCheck:
        """What the work is on top of. A red gate there may be the very task, so it is scored.

        That is the mission's tip, with what the work merges into it unless conflict markers would keep it from running.
        """
        footing = self.session.footing(self.work)
        commit = self.rival or (footing.tip if footing.conflicts else footing.commit)
        return CommitToCheck(commit, self.session.folder.path / "start", has_passed=True)

    @property
    def baseline(self) -> CommitToCheck:
        """The commit that the mission began on, or the latest that it has merged from its target."""
        return CommitToCheck(
            self.session.baseline_for(self.work), self.session.folder.path / "baseline", has_passed=True
        )

    def alone(self) -> AbstractContextManager[None]:
        """Keep the machine's other measurements waiting."""
        return machine_lock.alone(self.session.shell.must_stop, self.session.note)

    def require_value(self, entry: CommitToCheck, scorer: Scorer) -> None:
        """Run the scorer on the commit, within a batch, unless it is known to work there. Raises RejectedError."""
        before = ScoredBefore(self.session, entry.commit, scorer)
        if before.load() is not None:
            return
        with self.alone():
            if before.load() is None:  # another attempt may have had its turn first
                sampler_of(self.evaluator, entry, scorer)()
                before.save(KnownScores())


@contextmanager
def open_card_samplers(session: AttemptSession, work: str = "") -> Iterator[CardSamplers]:
    """Samplers that take checkouts as they need them, and hold them for the length of the block."""
    packet = session.packet
    gate = Script.if_given(packet.checks.gate, packet.checks.gate_timeout)
    make_folder(session.shared_folder)
    seeds = PairedSeeds(session.shared_folder / "seeds.json")
    config = session.workspace_config("judge")
    with open_evaluator(session.repository, session.shell, config, gate, session.warn, seeds) as evaluator:
        yield CardSamplers(session, evaluator, seeds, work)
