"""Imports Pawl once, then forks a `pawl` for each line of arguments: starting Python would be most of a trial."""

import json
import os
import signal
import sys
import traceback
from importlib import import_module

import sitecustomize

from control.cli import boot
from control.cli.main import main

_WARM = ("uvicorn", "control.asgi", "control.urls", "django.core.management.commands.migrate", "runs.experiment.lanes")


def _project():
    """What a server's supervisor does on seeing the files change."""
    from control.fleet import projector
    from control.services import accounts, projects

    for experiment in projects.register(os.getcwd(), by=accounts.owner()).experiments.all():  # noqa: PTH109
        projector.sync(experiment)


def _become(role, folder, arguments):
    os.setsid()
    os.chdir(folder)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    log = os.open(f"{sitecustomize.OUT}/log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sitecustomize.role, sys.argv[1:] = role, arguments
    try:
        (main if arguments else _project)()
    except SystemExit as end:
        print(end.code if isinstance(end.code, str) else "")
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    if "PAWL_DATABASE_URL" in os.environ:
        sitecustomize.watch_postgresql()
    boot.boot()
    for module in _WARM:
        import_module(module)
    accounts = import_module("control.services.accounts")
    accounts.owner()
    import_module("django.db").connections.close_all()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print(flush=True)
    for line in sys.stdin:
        print(os.fork() or _become(*json.loads(line)), flush=True)
