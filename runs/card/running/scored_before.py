"""What a mission's attempts on this machine have learnt of a scorer on a commit, so that the next needn't."""

import json
from contextlib import suppress

from runs.attempt.evaluator import Scorer
from runs.card.running.session import AttemptSession
from runs.errors import PawlError
from runs.files import documents
from runs.files.atomic import make_folder
from runs.home import short_name


class KnownScores(documents.Document):
    """There is such a file once the scorer has given a value on the commit."""

    repeats: list[float] = []  # its scores, if they were all the same
    first_unit: str | None = None  # of their scale


class ScoredBefore:
    """The file of one scorer and one commit. Make it before the scorer runs, since that settles its unit."""

    def __init__(self, session: AttemptSession, commit: str, scorer: Scorer) -> None:
        checks = session.packet.checks.model_dump(mode="json", exclude={"refusal_waived"})
        reading = [scorer.parser.model_dump(mode="json"), scorer.scale.wanted, scorer.scale.first]
        facts = [commit, checks, scorer.script.command, scorer.script.timeout, *reading]
        self._path = session.shared_folder / "scores" / f"{short_name(json.dumps(facts))}.json"

    def load(self) -> KnownScores | None:
        with suppress(PawlError):  # torn by a power cut
            return documents.load(self._path, KnownScores)
        return None

    def save(self, known: KnownScores) -> None:
        make_folder(self._path.parent)
        documents.save(self._path, known, durable=False)

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
