"""The server's background loop: files to rows, and rows to sockets."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from channels.layers import get_channel_layer
from django.db import Error, connection

from control.captain.engine import Engine
from control.fleet.supervisor import Supervisor
from control.services import chores
from control.web.live.broadcaster import Broadcaster, viewers
from control.web.live.topics import Topic

logger = logging.getLogger(__name__)
_TICK = 0.05


async def run(scope: object, receive: Callable[[], Awaitable[Any]], send: Callable[[Any], Awaitable[None]]) -> None:
    await receive()
    task = asyncio.create_task(_keep_up())
    stop_chores = chores.start()
    stop_engine = Engine(has_worker=not os.environ.get("PAWL_NO_WORKER")).start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    task.cancel()
    stop_chores()
    stop_engine()
    await send({"type": "lifespan.shutdown.complete"})


async def _keep_up() -> None:
    supervisor, broadcaster, layer = Supervisor(), Broadcaster(), get_channel_layer()
    assert layer

    def tick(topics: list[Topic]) -> dict[Topic, dict[str, str]]:
        supervisor.tick(time.monotonic())
        return broadcaster.tick(topics, time.monotonic())

    with ThreadPoolExecutor(1, "supervisor") as thread:  # one thread, so one database connection
        while True:
            try:
                messages = await asyncio.wrap_future(thread.submit(tick, list(+viewers)))
                for topic, fragments in messages.items():
                    await layer.group_send(topic.group, {"type": "show", "fragments": fragments})
            except Exception as error:  # such as a full disk or a database that restarts, which may pass
                logger.warning("Can't bring the pages up to date: %s", error, exc_info=not isinstance(error, Error))
                thread.submit(lambda: connection.close())
                await asyncio.sleep(2)
            await asyncio.sleep(_TICK)
