"""Procrastinate carries work to the workers of a fleet. Each worker has a queue of its own."""

from control import database


def is_fleet() -> bool:
    return database.is_postgresql()


def queue_of(worker: str) -> str:
    return f"pawl:{worker}"


def send(worker: str, task: str, **arguments: int) -> None:
    """Queue a job in the caller's transaction, so that a job exists exactly if its row says so."""
    from procrastinate.contrib.django import app

    app.configure_task(f"pawl.{task}", queue=queue_of(worker)).defer(**arguments)
