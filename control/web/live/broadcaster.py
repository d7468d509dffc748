"""Rendering each watched topic once a tick, for all its viewers."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from django.http import Http404

from control.web.live.topics import Topic

BEAT = 3.0

# How many sockets of this process watch each topic. Only the event loop's thread touches it.
viewers: Counter[Topic] = Counter()


@dataclass
class _Sent:
    stamp: object
    fragments: dict[str, str]
    at: float


class Broadcaster:
    def __init__(self) -> None:
        self._sent: dict[Topic, _Sent] = {}

    def tick(self, topics: Iterable[Topic], now: float) -> dict[Topic, dict[str, str]]:
        """What to send: topics that changed, and the rest once a beat, since the channel layer drops silently."""
        before, self._sent = self._sent, {}
        for topic in topics:
            with suppress(Http404):
                look, sent = topic.look(), before.get(topic)
                if sent is None or sent.stamp != look.stamp:
                    sent = _Sent(look.stamp, look.render(), now)
                elif now - sent.at >= BEAT:
                    sent.at = now
                self._sent[topic] = sent
        return {topic: sent.fragments for topic, sent in self._sent.items() if sent.at == now}
