"""What the captain remembers of a card's screening read."""

from runs.files.documents import Document
from runs.project.screening import ScreenOutcome


class CardScreening(Document):
    """One screening read. It holds only for the commit that was read, and until the card is next reworked."""

    commit: str
    attempt: int  # the card's, which each rework counts up
    p_defect: float | None  # None if the screener gave no figure that could be used
    outcome: ScreenOutcome

    @property
    def words(self) -> str:
        """What a commit or a pull request may claim of it. Empty if there was no figure."""
        if self.p_defect is None:
            return ""
        overruled = ", which a person overruled" if self.outcome is ScreenOutcome.OVERRULED else ""
        return f"screened, with a chance of a defect of {self.p_defect:g}{overruled}"
