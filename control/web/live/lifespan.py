"""Starting the background loops with the server, and stopping them with it."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from typing import Any

from control.daemon import pages, periodic
from control.daemon.engine import Engine
from control.web.live.broadcaster import Broadcaster
from control.web.live.subscribers import subscribers


async def run(scope: object, receive: Callable[[], Awaitable[Any]], send: Callable[[Any], Awaitable[None]]) -> None:
    event_loop = asyncio.get_running_loop()
    broadcaster = Broadcaster()

    def broadcast() -> bool:
        topics = subscribers.topics
        if messages := broadcaster.tick(topics, time.monotonic()):
            event_loop.call_soon_threadsafe(subscribers.publish, messages)
        return bool(topics)

    await receive()
    engine = Engine(has_worker=not os.environ.get("PAWL_NO_WORKER"))
    stoppers = [pages.start(broadcast), periodic.start(), engine.start()]
    await send({"type": "lifespan.startup.complete"})
    await receive()
    for stop in stoppers:
        stop()
    await send({"type": "lifespan.shutdown.complete"})
