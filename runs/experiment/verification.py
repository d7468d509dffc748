"""A measurement with no terminal: `python -m runs.experiment.verification ROOT NAME FLAVOR`.

The server takes the measurement's lock first, and hands it over.
"""

import sys
from pathlib import Path

from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.experiment.results import measurement
from runs.files import lock

if __name__ == "__main__":
    folder = Folder(Path(sys.argv[1]), *sys.argv[2:4])
    with folder.measuring.open("a+b", buffering=0) as file:
        lock.sign(file)
    measurement.measure(folder, StopListener(None).is_urgent, lambda message: None)
