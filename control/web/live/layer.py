"""The channel layer. A message holds a page's whole state, so a viewer only ever needs the latest."""

import asyncio
from collections import defaultdict
from typing import Any
from uuid import uuid4

from channels.layers import BaseChannelLayer


class LatestLayer(BaseChannelLayer):
    """Channels' own copies each message for each viewer, and scans every viewer at each delivery."""

    extensions = ["groups"]

    def __init__(self) -> None:
        super().__init__()
        self._groups: defaultdict[str, set[str]] = defaultdict(set)
        self._latest: dict[str, dict[str, Any]] = {}
        self._waiting: dict[str, asyncio.Future[None]] = {}

    async def new_channel(self, prefix: str = "") -> str:
        return uuid4().hex

    async def send(self, channel: str, message: dict[str, Any]) -> None:
        self._latest[channel] = message
        if (waiting := self._waiting.get(channel)) and not waiting.done():
            waiting.set_result(None)

    async def receive(self, channel: str) -> dict[str, Any]:
        while channel not in self._latest:
            self._waiting[channel] = asyncio.get_running_loop().create_future()
            try:
                await self._waiting[channel]
            finally:
                del self._waiting[channel]
        return self._latest.pop(channel)

    async def group_add(self, group: str, channel: str) -> None:
        self._groups[group].add(channel)

    async def group_discard(self, group: str, channel: str) -> None:
        self._groups[group].discard(channel)
        self._latest.pop(channel, None)
        if not self._groups[group]:
            del self._groups[group]

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        for channel in self._groups.get(group, ()):
            await self.send(channel, message)
