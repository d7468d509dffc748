"""What an attempt is told about one of its card's steps."""

from runs.files.documents import Document
from runs.globs import Globs


class StepOrder(Document):
    key: str
    bounds: list[list[str]] = []  # the paths of its groups, and its own
    commit: str | None = None  # the card's work when the step was finished
    message: str = ""  # of the commit that it is to land as
    amended_message: str = ""  # takes its place if that commit holds files of a rework

    def allowed_among(self, paths: list[str]) -> list[str]:
        """Those of the paths that the step may change."""
        for globs in map(Globs, self.bounds):
            paths = [path for path in paths if globs.match(path)]
        return paths
