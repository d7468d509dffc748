"""Notes each process that starts, and each socket that connects, while Pawl's own code has a transaction open."""

import sys
import threading
import traceback
from pathlib import Path

from django.db import transaction

import control

_PRODUCT = str(Path(control.__file__).parent)
_EVENTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "socket.connect"}
_enter, _exit = transaction.Atomic.__enter__, transaction.Atomic.__exit__
offences = []


class _Blocks(threading.local):
    def __init__(self):
        self.are_pawls = []


_blocks = _Blocks()


def _noting_enter(self):
    _enter(self)
    caller = sys._getframe(1)
    function = caller.f_locals.get("func")  # of `@transaction.atomic`
    code = getattr(function, "__code__", caller.f_code)
    _blocks.are_pawls.append(code.co_filename.startswith(_PRODUCT))


def _noting_exit(self, *error):
    _blocks.are_pawls.pop()
    return _exit(self, *error)


def _audit(event, arguments):
    if event in _EVENTS and any(_blocks.are_pawls):
        ours = [frame for frame in traceback.extract_stack() if "site-packages" not in frame.filename]
        offences.append(f"{event} inside a transaction:\n{''.join(traceback.format_list(ours))}")


transaction.Atomic.__enter__ = _noting_enter
transaction.Atomic.__exit__ = _noting_exit
sys.addaudithook(_audit)
