from pathlib import Path

from django.db import models


class Project(models.Model):
    """A git repository on this machine."""

    path = models.TextField(unique=True)
    remote = models.TextField(default="origin", help_text="The name or URL of the remote that Pawl pushes to.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return Path(self.path).name
