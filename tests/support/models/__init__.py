"""A scripted stand-in for the model providers, good enough for the real agent programs to work against."""

from tests.support.models.script import Read, Say, Shell, Write
from tests.support.models.server import ModelServer

__all__ = ["ModelServer", "Read", "Say", "Shell", "Write"]
