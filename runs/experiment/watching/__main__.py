"""A watch with no terminal: `python -m runs.experiment.watching ROOT NAME FLAVOR REMOTE`.

The server takes the watch's lock first, and hands it over.
"""

import sys
from pathlib import Path

from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.experiment.watching.watcher import watch
from runs.files import lock

if __name__ == "__main__":
    folder = Folder(Path(sys.argv[1]), *sys.argv[2:4])
    with folder.watching.open("a+b", buffering=0) as file:
        lock.sign(file)
    watch(folder, StopListener(None).is_urgent, lambda message: None, remote_name=sys.argv[4])
