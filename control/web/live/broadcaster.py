"""Rendering each watched topic once a tick, for all its viewers."""

import math
import socket
from collections.abc import Collection
from dataclasses import dataclass, field

from django.http import Http404

from control.fleet.item_guard import ItemGuard
from control.models.failures import BackgroundTask
from control.web.live.topics import Fragments, Topic, navigation

BEAT = 3.0
_REMOVED = Fragments(None, ("_removed.html",), dict)


@dataclass
class _Sent:
    stamps: dict[object, object] = field(default_factory=dict)
    fragments: dict[str, str] = field(default_factory=dict)
    at: float = -math.inf


class Broadcaster:
    def __init__(self) -> None:
        self._sent: dict[Topic, _Sent] = {}
        self._guard = ItemGuard(BackgroundTask.RENDER_PAGE, machine=socket.gethostname())

    def tick(self, topics: Collection[Topic], now: float) -> dict[Topic, dict[str, str]]:
        """What to send: topics that changed, and the rest once a beat, so that silence means a lost socket."""
        self._sent = {topic: self._sent.get(topic) or _Sent() for topic in topics}
        on_every_page = [navigation()] if topics else []
        by_name = {topic.group: topic for topic in topics}
        self._guard.run_each(by_name, lambda name: self._render(by_name[name], on_every_page, now))
        return {topic: sent.fragments for topic, sent in self._sent.items() if sent.at == now}

    def _render(self, topic: Topic, on_every_page: list[Fragments], now: float) -> None:
        sent = self._sent[topic]
        try:
            parts = topic.look().parts
        except Http404:
            parts = [_REMOVED]
        for part in (*parts, *on_every_page):
            if part.templates not in sent.stamps or sent.stamps[part.templates] != part.stamp:
                sent.fragments = sent.fragments | part.render_alone()
                sent.stamps[part.templates] = part.stamp
                sent.at = now
        if now - sent.at >= BEAT:
            sent.at = now
