import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0010_waits_and_stalls"),
    ]

    operations = [
        migrations.AddField(
            model_name="experiment",
            name="target",
            field=models.TextField(
                blank=True, help_text="The branch that its work returns to, such as `upstream/main`."
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="target",
            field=models.TextField(
                blank=True, help_text="The branch that its work returns to, such as `upstream/main`."
            ),
        ),
        migrations.CreateModel(
            name="Suggestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("issue", "Issue"), ("lost_gain", "lost gain")], max_length=16)),
                (
                    "key",
                    models.CharField(
                        help_text="What it is about. Nothing is proposed twice under one key.", max_length=300
                    ),
                ),
                ("title", models.CharField(max_length=300)),
                ("brief", models.TextField(blank=True)),
                ("url", models.TextField(blank=True, help_text="Where it came from.")),
                (
                    "definition",
                    models.JSONField(default=dict, help_text="Further keys of its mission. Never from the forge."),
                ),
                (
                    "card",
                    models.JSONField(
                        default=dict, help_text="Further keys of that mission's one card. Never from the forge."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revision", models.PositiveIntegerField(default=0, help_text="Raised by every change to it.")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        db_index=True,
                        default="proposed",
                        max_length=16,
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(blank=True)),
                (
                    "mission",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="suggestion",
                        to="control.mission",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="suggestions", to="control.project"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(fields=("project", "kind", "key"), name="one_suggestion_per_key"),
                    models.CheckConstraint(
                        condition=models.Q(("kind__in", ["issue", "lost_gain"])), name="suggestion_kind_is_known"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("state__in", ["proposed", "approved", "rejected", "withdrawn"])),
                        name="suggestion_state_is_known",
                    ),
                ],
            },
        ),
    ]
