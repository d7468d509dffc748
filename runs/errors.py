"""Errors that are shown to a person as they are, with no traceback."""

import errno


class PawlError(Exception):
    """The message names the file, the cause and the remedy."""


class ConfigError(PawlError):
    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key  # dotted, such as "objective.command": a form shows the error beside that field


class ConflictError(PawlError):
    """The action doesn't apply to the state that things are in."""


class InterruptError(Exception):
    """A signal or a forced stop ended the command in hand."""


def explain(error: PawlError | OSError) -> str:
    if isinstance(error, PawlError):
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    remedy = "The disk is full: free some space" if full else "Correct that"
    return f"{where}{error.strerror or error}. {remedy}, then try again."
