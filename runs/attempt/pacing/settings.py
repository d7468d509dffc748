"""What a runner is told of its agent's pacing."""

from runs.files.documents import Document, Moment


class Pacing(Document):
    """The route whose limits hold. They are read for each request, so a change reaches an agent that is at work."""

    route: str
    attempt: int | None = None  # the id of a card's attempt, whose places are taken back if its worker is given up
    deadline: Moment | None = None  # waiting stops the agent's clock, but gains it no time beyond this
