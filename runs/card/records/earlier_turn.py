"""What a rework's packet says of the attempt whose conversation it resumes."""

from runs.agents.conversation import Conversation
from runs.files.documents import Document


class EarlierTurn(Document):
    """A worker's last attempt at the same lane, phase and step of a card."""

    number: int
    conversation: Conversation
    route: str = ""
    worker: str = ""  # whose machine has the conversation
    base: str  # the mission's tip at that time
    commit: str | None = None  # the work that it left
    summary: str = ""
    told: dict[str, str] = {}  # a digest of each section of the prompt that it knows, by heading
