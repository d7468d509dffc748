"""What the tools need from the command that serves them."""

from collections.abc import Callable
from typing import NamedTuple

from control.client.api import ApiClient


class Link(NamedTuple):
    connect: Callable[[], ApiClient]  # called for each use of a tool, so that a fault is told to the agent
    is_unattended: Callable[[ApiClient], bool]  # no server is up to carry on with the work
