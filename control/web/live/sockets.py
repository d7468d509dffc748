"""The websockets. They only push: actions are POSTs, which have CSRF checks."""

from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import Http404

from control.web.live.broadcaster import viewers
from control.web.live.socket_auth import SocketAuth
from control.web.live.topics import Topic

SIGNED_OUT = 4401  # a close code, on which the page loads itself again


class PageSocket(AsyncWebsocketConsumer):
    topic: Topic | None = None

    async def connect(self) -> None:
        topic = Topic(**self.scope["url_route"]["kwargs"])
        self._pass = SocketAuth.of(self.scope)
        fragments = await database_sync_to_async(self._first_look)(topic) if await self._pass.check() else None
        if fragments is None:
            await self.close()
            return
        self.topic, self._shown = topic, dict[str, str]()
        await self.channel_layer.group_add(topic.group, self.channel_name)
        viewers[topic] += 1
        await self.accept()
        await self.show({"fragments": fragments})

    async def disconnect(self, code: int) -> None:
        topic, self.topic = self.topic, None
        if topic:
            viewers[topic] -= 1
            await self.channel_layer.group_discard(topic.group, self.channel_name)

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would hop to a thread to close database connections before every message.
        await (self.show(message) if message["type"] == "show" else super().dispatch(message))

    async def show(self, message: dict[str, Any]) -> None:
        """Sends what this viewer lacks. With nothing to send it still speaks, so that silence means a lost socket."""
        if not self.topic:
            return
        if not await self._pass.still_holds():
            await self.disconnect(SIGNED_OUT)
            await self.close(SIGNED_OUT)
            return
        fragments: dict[str, str] = message["fragments"]
        news = [html for name, html in fragments.items() if self._shown.get(name) != html]
        self._shown = fragments
        await self.send("".join(news) or "<!-- beat -->")

    def _first_look(self, topic: Topic) -> dict[str, str] | None:
        try:
            return topic.look().render() if topic.kind else None
        except Http404:
            return None
