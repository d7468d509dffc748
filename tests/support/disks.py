"""Real disks that can be filled: small tmpfs mounts, in a mount namespace in which a lab then runs its commands."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from tests.support.lab import lacking, need


class Disks:
    def __init__(self, lab):
        self._lab = lab
        self._fillers = {}
        hold = [need("unshare"), "--map-root-user", "--mount", "sh", "-c", "echo ready; cat"]
        self._holder = subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._holder.stdout.readline():
            self.close()
            lacking("user namespaces")
        lab.enter = [need("nsenter"), f"--target={self._holder.pid}", "--user", "--mount", "--preserve-credentials"]

    def mount(self, folder, size="256m"):
        """Move the folder's files onto a disk of their own. A worker starts nothing with under 0.2 GB free."""
        folder.mkdir(exist_ok=True)
        script = f'cd "$0" && mount -t tmpfs -o size={size} tmpfs "$0" && cp -a . "$0"'  # "." is still the old one
        subprocess.run([*self._lab.enter, "sh", "-c", script, folder], check=True)

    def view(self, path):
        """The name by which this process, which is outside the namespace, reaches a path."""
        return Path(f"/proc/{self._holder.pid}/root{path}")

    def fill(self, folder):
        """Take all the room, and whatever is freed from now on, as a log that has run away does."""
        file = os.open(self.view(folder), os.O_TMPFILE | os.O_WRONLY)
        freed = Event()

        def take_what_is_free():
            disk = os.fstatvfs(file)
            with suppress(OSError):
                os.posix_fallocate(file, os.fstat(file).st_size, disk.f_bavail * disk.f_frsize)

        def keep_full():
            while not freed.wait(0.01):
                take_what_is_free()
            os.close(file)

        while os.fstatvfs(file).f_bavail:
            take_what_is_free()
        self._fillers[folder] = freed, Thread(target=keep_full, daemon=True)
        self._fillers[folder][1].start()

    def free(self, folder):
        freed, thread = self._fillers.pop(folder)
        freed.set()
        thread.join()

    def close(self):
        for folder in list(self._fillers):
            self.free(folder)
        self._holder.communicate()
