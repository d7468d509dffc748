"""Fill the new columns. It is apart, since PostgreSQL can't make an index on a table with pending changes."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from control.models.project_labels import labels_of


def fill(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A card's last decision is the one that landed it."""
    projects = apps.get_model("control", "Project").objects
    for path, label in labels_of(list(projects.values_list("path", flat=True))).items():
        projects.filter(path=path).update(label=label)
    decisions = apps.get_model("control", "Decision").objects.filter(card=models.OuterRef("pk")).order_by("-number")
    landed = apps.get_model("control", "TaskCard").objects.filter(state="done").exclude(commit="")
    landed.update(landed_at=models.Subquery(decisions.values("made_at")[:1]))


class Migration(migrations.Migration):
    dependencies = [("control", "0013_mornings")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
