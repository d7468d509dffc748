"""Rung when a person acts in this process, so that its loops can sleep long while nothing happens."""

from threading import Event

wakeup = Event()
