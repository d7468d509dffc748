import os
from pathlib import Path
from typing import Any

from django.db import models
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from control.models.project_labels import labels_of
from runs.card.settings.backlog import BACKLOG_FILE


class Project(models.Model):
    """A git repository on this machine."""

    path = models.TextField(unique=True)
    label = models.TextField(default="", editable=False, help_text="The shortest end of its path that no other has.")
    remote = models.TextField(default="origin", help_text="The name or URL of the remote that Pawl pushes to.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.label or self.name

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def is_missing(self) -> bool:
        """Whether the repository has been moved or deleted, or its disk is away. It costs one stat."""
        return not os.path.exists(Path(self.path, ".git"))  # noqa: PTH110 - Path.exists raises at some errors

    @property
    def has_backlog(self) -> bool:
        return os.path.isfile(Path(self.path, BACKLOG_FILE))  # noqa: PTH113 - as above

    @property
    def missing_words(self) -> str:
        return (
            f"the repository is no longer at {self.path}. Put it back, or give its new place on the overview, "
            f"or with `pawl project move {self.pk} PATH`"
        )


@receiver([post_save, post_delete], sender=Project)
def _relabel(instance: Project, **_: Any) -> None:
    """A repository that comes, moves or goes can change the labels of its namesakes."""
    stored = dict(Project.objects.values_list("path", "label"))
    labels = labels_of(stored)
    for path, label in labels.items():
        if label != stored[path]:
            Project.objects.filter(path=path).update(label=label)
    instance.label = labels.get(instance.path, instance.label)
