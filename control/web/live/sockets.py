"""The websockets. They only push: actions are POSTs, which have CSRF checks."""

from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.utils import await_many_dispatch
from django.http import Http404

from control.web.live.socket_auth import SocketAuth
from control.web.live.subscribers import Mailbox, subscribers
from control.web.live.topics import Topic

SIGNED_OUT = 4401  # a close code, on which the page loads itself again


class PageSocket(AsyncWebsocketConsumer):
    topic: Topic | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        """Handle messages from the viewer and from the mailbox, where Channels' own would listen to a channel layer."""
        self.scope = scope
        self.base_send = send
        self._mailbox = Mailbox()
        sources: list[Any] = [receive, self._next_update]
        try:
            with suppress(StopConsumer):
                await await_many_dispatch(sources, self.dispatch)
        finally:
            self._unsubscribe()

    async def connect(self) -> None:
        topic = Topic(**self.scope["url_route"]["kwargs"])
        self._auth = SocketAuth.of(self.scope)
        fragments = await database_sync_to_async(self._first_look)(topic) if await self._auth.check() else None
        if fragments is None:
            await self.close()
            return
        self.topic = topic
        self._shown: dict[str, str] = {}
        subscribers.add(topic, self._mailbox)
        await self.accept()
        await self.show({"fragments": fragments})

    async def disconnect(self, code: int) -> None:
        self._unsubscribe()

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would hop to a thread to close database connections before every message.
        await (self.show(message) if message["type"] == "show" else super().dispatch(message))

    async def show(self, message: dict[str, Any]) -> None:
        """Sends what this viewer lacks. With nothing to send it still speaks, so that silence means a lost socket."""
        if not self.topic:
            return
        if not await self._auth.still_holds():
            await self.disconnect(SIGNED_OUT)
            await self.close(SIGNED_OUT)
            return
        fragments: dict[str, str] = message["fragments"]
        news = [html for name, html in fragments.items() if self._shown.get(name) != html]
        self._shown = fragments
        await self.send("".join(news) or "<!-- beat -->")

    async def _next_update(self) -> dict[str, Any]:
        return {"type": "show", "fragments": await self._mailbox.take()}

    def _unsubscribe(self) -> None:
        if self.topic:
            subscribers.remove(self.topic, self._mailbox)
            self.topic = None

    def _first_look(self, topic: Topic) -> dict[str, str] | None:
        try:
            return topic.look().render() if topic.kind else None
        except Http404:
            return None
