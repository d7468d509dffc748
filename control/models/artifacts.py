import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.db import models

from runs.home import pawl_home


class ArtifactQuerySet(models.QuerySet["Artifact"]):
    def laid_out(self, folder: str) -> Path:
        """A local copy of another machine's folder, as its worker last sent it."""
        path = pawl_home() / "mirror" / folder
        for pk, name, stamp in self.filter(folder=folder).values_list("pk", "name", "stamp"):
            if not (path / name).exists() or (path / name).stat().st_mtime_ns != stamp:
                path.mkdir(parents=True, exist_ok=True)
                with NamedTemporaryFile(dir=path.parent, delete=False) as file:
                    file.write(self.values_list("content", flat=True).get(pk=pk))
                os.utime(file.name, ns=(stamp, stamp))
                Path(file.name).replace(path / name)
        return path


class Artifact(models.Model):
    """A bounded copy of a file on a worker that shares no disk with the dashboard."""

    folder = models.CharField(max_length=100)
    name = models.CharField(max_length=255)
    stamp = models.BigIntegerField(help_text="When the file was last written, in nanoseconds.")
    content = models.BinaryField()

    objects = ArtifactQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["folder", "name"], name="one_artifact_per_name")]

    def __str__(self) -> str:
        return f"{self.folder}/{self.name}"
