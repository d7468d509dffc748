"""Errors that are shown to a person as they are, with no traceback."""

import errno

_LONGEST_CAUSE = 1000
_LONGEST_PLACE = 200


class PawlError(Exception):
    """The message names the file, the cause and the remedy."""


class ConfigError(PawlError):
    """Something that a person wrote is wrong. It reads "SOURCE: PLACE: CAUSE", and keeps those parts apart.

    `key` is dotted, such as "objective.command": a form shows `cause` beside that field. `source` is the file or the
    form. `place` is how the message points into the source: by the key, unless another way is given.
    """

    def __init__(self, message: str, key: str = "", *, source: object = "", place: str | None = None) -> None:
        self.cause = _without_its_middle(message, _LONGEST_CAUSE)
        self.key = key
        self.source = str(source)
        if place is None:
            place = key if self.source else ""
        self.place = _without_its_middle(place, _LONGEST_PLACE)
        super().__init__(": ".join(filter(None, (self.source, self.without_source))))

    @property
    def without_source(self) -> str:
        """The message, for someone who has the source in front of them."""
        return ": ".join(filter(None, (self.place, self.cause)))


class ConflictError(PawlError):
    """The action doesn't apply to the state that things are in."""


class InterruptError(Exception):
    """A signal or a forced stop ended the command in hand."""


def _without_its_middle(text: str, most: int) -> str:
    """A refusal stays short, however much it quotes. Its cause is at its start, and its remedy at its end."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 4 :]}"


def explain(error: PawlError | OSError) -> str:
    """Put an error into words for a person."""
    if isinstance(error, PawlError):
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    remedy = "The disk is full: free some space" if full else "Correct that"
    return f"{where}{error.strerror or error}. {remedy}, then try again."
