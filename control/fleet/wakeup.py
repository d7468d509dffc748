"""Ends the engine's pause when work may have become due in this process, so that it can sleep long otherwise."""

from threading import Event

wakeup = Event()
