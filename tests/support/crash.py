"""`pawl`, killed with -9 just before or after one of its own calls: python crash.py WHEN TARGET ARGS..."""

import os
import pkgutil
import signal
import sys

from control.cli.main import main

when, target = sys.argv[1:3]
owner, _, name = target.rpartition(".")
real = getattr(pkgutil.resolve_name(owner), name)


def fatal(*args, **kwargs):
    if when == "after":
        real(*args, **kwargs)
    os.kill(os.getpid(), signal.SIGKILL)


setattr(pkgutil.resolve_name(owner), name, fatal)
del sys.argv[1:3]
main()
