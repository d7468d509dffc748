"""A scripted stand-in for the model providers, good enough for the real agent programs to work against."""

from tests.support.models.script import Call, Read, Refuse, Say, Shell, Write
from tests.support.models.server import ModelServer

__all__ = ["Call", "ModelServer", "Read", "Refuse", "Say", "Shell", "Write"]
