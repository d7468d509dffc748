"""Rendering each watched topic once a tick, for all its viewers."""

import math
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from django.http import Http404

from control.web.live.topics import Topic, navigation

BEAT = 3.0

# How many sockets of this process watch each topic. Only the event loop's thread touches it.
viewers: Counter[Topic] = Counter()


@dataclass
class _Sent:
    stamps: dict[object, object] = field(default_factory=dict)
    fragments: dict[str, str] = field(default_factory=dict)
    at: float = -math.inf


class Broadcaster:
    def __init__(self) -> None:
        self._sent: dict[Topic, _Sent] = {}

    def tick(self, topics: Collection[Topic], now: float) -> dict[Topic, dict[str, str]]:
        """What to send: topics that changed, and the rest once a beat, so that silence means a lost socket."""
        self._sent = {topic: self._sent.get(topic) or _Sent() for topic in topics}
        on_every_page = [navigation()] if topics else []
        for topic, sent in self._sent.items():
            with suppress(Http404):
                for part in (*topic.look().parts, *on_every_page):
                    if sent.stamps.get(part.templates, sent) != part.stamp:
                        sent.fragments = sent.fragments | part.render_alone()
                        sent.stamps[part.templates], sent.at = part.stamp, now
                if now - sent.at >= BEAT:
                    sent.at = now
        return {topic: sent.fragments for topic, sent in self._sent.items() if sent.at == now}
