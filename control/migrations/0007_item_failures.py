"""Background work that fails on an item is recorded, for its page to show."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0006_constrain_typed_state"),
    ]

    operations = [
        migrations.CreateModel(
            name="ItemFailure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "task",
                    models.CharField(
                        choices=[
                            ("find_experiments", "look for new experiments"),
                            ("read_experiment", "read the experiment's files"),
                            ("run_commands", "carry out a command"),
                            ("push_best", "push the best commit"),
                            ("fetch_best", "fetch the best commit"),
                            ("decide", "decide the mission's next step"),
                            ("assign", "assign a worker"),
                            ("supervise_attempt", "follow the attempt's runner"),
                            ("reread_attempt", "read the attempt's files again"),
                            ("reclaim", "take work back from a silent worker"),
                            ("export_decisions", "write the decisions' files"),
                            ("open_pull_request", "open the pull request"),
                            ("delete_leftovers", "delete old leftovers"),
                            ("read_audit_entry", "read an audit entry"),
                            ("render_page", "update a live page"),
                            ("missions", "move missions on"),
                            ("pages", "bring the pages up to date"),
                            ("heartbeat", "renew the worker's lease"),
                            ("notifications", "send notifications"),
                            ("pull_requests", "open pull requests"),
                            ("retention", "apply the retention"),
                            ("audit_spool", "read the command line's audit entries"),
                            ("worker_runs", "follow the worker's runs"),
                            ("worker_commands", "take the worker's commands"),
                            ("worker_jobs", "take the worker's jobs"),
                        ],
                        max_length=32,
                    ),
                ),
                (
                    "machine",
                    models.CharField(blank=True, help_text="Set if each machine has items of its own.", max_length=255),
                ),
                (
                    "item",
                    models.TextField(blank=True, help_text='Such as "mission 3". Empty if a whole loop has failed.'),
                ),
                ("message", models.TextField()),
                ("count", models.PositiveIntegerField(help_text="How many times in a row it has failed.")),
                ("failed_at", models.DateTimeField()),
                ("retry_at", models.DateTimeField(help_text="The loops leave the item alone until then.")),
                (
                    "attempt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failures",
                        to="control.attempt",
                    ),
                ),
                (
                    "experiment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failures",
                        to="control.experiment",
                    ),
                ),
                (
                    "mission",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failures",
                        to="control.mission",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failures",
                        to="control.project",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("task", "machine", "item"), name="one_failure_per_item")
                ],
            },
        ),
    ]
