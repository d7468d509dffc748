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

from control.daemon import periodic
from control.daemon.engine import Engine
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.web.live.broadcaster import Broadcaster, viewers
from control.web.live.topics import Topic

logger = logging.getLogger(__name__)
_BUSY_TICK, _WATCHED_TICK, _IDLE_TICK = 0.03, 0.1, 1.0


async def run(scope: object, receive: Callable[[], Awaitable[Any]], send: Callable[[Any], Awaitable[None]]) -> None:
    await receive()
    task = asyncio.create_task(_keep_up())
    stop_chores = periodic.start()
    stop_engine = Engine(has_worker=not os.environ.get("PAWL_NO_WORKER")).start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    task.cancel()
    stop_chores()
    stop_engine()
    await send({"type": "lifespan.shutdown.complete"})


async def _keep_up() -> None:
    supervisor, broadcaster, layer = ExperimentSupervisor(), Broadcaster(), get_channel_layer()
    assert layer

    def tick(topics: list[Topic]) -> tuple[bool, dict[Topic, dict[str, str]]]:
        return supervisor.tick(time.monotonic()), broadcaster.tick(topics, time.monotonic())

    with ThreadPoolExecutor(1, "supervisor", _skip_fsync) as thread:  # one thread, so one database connection
        while True:
            started, is_busy = time.monotonic(), False
            try:
                is_busy, messages = await asyncio.wrap_future(thread.submit(tick, list(+viewers)))
                for topic, fragments in messages.items():
                    await layer.group_send(topic.group, {"type": "show", "fragments": fragments})
            except Exception as error:  # such as a full disk or a database that restarts, which may pass
                logger.warning("Can't bring the pages up to date: %s", error, exc_info=not isinstance(error, Error))
                thread.submit(lambda: connection.close())
                await asyncio.sleep(2)
            pause = (_BUSY_TICK if is_busy else _WATCHED_TICK) if +viewers else _WATCHED_TICK if is_busy else _IDLE_TICK
            await asyncio.sleep(max(started + pause - time.monotonic(), 0.005))


def _skip_fsync() -> None:
    """This thread writes only rows that mirror files, which it would write again after a power cut."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA synchronous = NORMAL")
