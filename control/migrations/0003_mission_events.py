"""The events of a card's attempt become rows, as an experiment's are."""

from datetime import datetime
from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def _steps_to_events(apps: Any, editor: Any) -> None:
    """Number each mission's events in the order of its attempts."""
    alias = editor.connection.alias
    attempts = apps.get_model("control", "Attempt").objects.using(alias)
    event = apps.get_model("control", "Event")
    for mission in apps.get_model("control", "Mission").objects.using(alias).values_list("pk", flat=True):
        logged = attempts.filter(mission=mission).order_by("number").values_list("number", "steps")
        lines = [(number, line) for number, steps in logged for line in steps]
        rows = [
            event(
                mission_id=mission,
                seq=seq,
                iter=number,
                ts=datetime.fromisoformat(line["ts"]),
                kind=line["kind"],
                step=line["step"] or "",
                message=line["message"],
            )
            for seq, (number, line) in enumerate(lines, 1)
        ]
        event.objects.using(alias).bulk_create(rows, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0002_stop_reason_and_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="event",
            name="mission",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="events",
                to="control.mission",
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="experiment",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="events",
                to="control.experiment",
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="iter",
            field=models.BigIntegerField(help_text="The number of its attempt.", null=True),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("mission__isnull", False)),
                fields=["mission", "iter", "seq"],
                name="events_of_a_cards_attempt",
            ),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("mission", "seq"), name="one_event_per_missions_seq"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.CheckConstraint(
                condition=models.Q(("experiment__isnull", True), ("mission__isnull", True), _connector="XOR"),
                name="event_has_one_run",
            ),
        ),
        migrations.RunPython(_steps_to_events),
    ]
