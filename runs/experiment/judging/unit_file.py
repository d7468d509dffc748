"""unit.json: the unit that the scorer first printed, on which the run's stored scores rest."""

from pathlib import Path

from runs.experiment.records.folder import Folder
from runs.experiment.settings.objective import Objective
from runs.files import documents


class UnitFile(documents.Document):
    """Apart from the state, since autorize drops the fields that it doesn't know."""

    scorer: str
    first: str | None


def recall_unit(folder: Folder, objective: Objective) -> str | None:
    """None if this scorer is yet to give a score."""
    known = documents.load(_path(folder), UnitFile)
    return known.first if known and known.scorer == objective.fingerprint else None


def remember_unit(folder: Folder, objective: Objective, first: str | None) -> None:
    if first != recall_unit(folder, objective):
        documents.save(_path(folder), UnitFile(scorer=objective.fingerprint, first=first))


def _path(folder: Folder) -> Path:
    return folder.path / "unit.json"
