import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0012_cheap_first"),
    ]

    operations = [
        migrations.CreateModel(
            name="Removal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("root", models.TextField(help_text="The repository's path.")),
                (
                    "mission_number",
                    models.BigIntegerField(help_text="The id that it had, if it was a mission.", null=True),
                ),
                ("name", models.CharField(blank=True, help_text="An experiment's.", max_length=100)),
                ("flavor", models.CharField(default="pawl", max_length=16)),
                (
                    "clone",
                    models.TextField(blank=True, help_text="The name of the experiment's clone, if a worker had one."),
                ),
                (
                    "config_hash",
                    models.CharField(blank=True, help_text="Of its config.toml, while that is left.", max_length=64),
                ),
                ("removed_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="RemovedSpend",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("usd", models.FloatField(null=True)),
                ("cost_basis", models.CharField(default="unknown", max_length=16)),
                ("usage_is_partial", models.BooleanField(default=False)),
                ("charged_usd", models.FloatField(default=0, help_text="What counts against caps.")),
                ("charged_tokens", models.BigIntegerField(default=0)),
                ("run_name", models.CharField(max_length=300)),
                ("route", models.CharField(blank=True, max_length=80)),
                (
                    "agent",
                    models.TextField(blank=True, help_text="An experiment's own, which stands for its route on Spend."),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=1, help_text="0 for an inquiry.")),
                ("day", models.DateField(db_index=True, help_text="In UTC.")),
                ("started_at", models.DateTimeField(db_index=True)),
                ("dealt_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name_plural": "removed spend",
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("is_done", models.BooleanField(default=False)),
                ("location", models.TextField(blank=True, help_text="The page that its answer led to.")),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="suggestion",
            name="suggestion_kind_is_known",
        ),
        migrations.AddField(
            model_name="destination",
            name="digest_at",
            field=models.CharField(default="07:00 UTC", help_text="A time of day, and its zone.", max_length=100),
        ),
        migrations.AddField(
            model_name="destination",
            name="digested_until",
            field=models.DateTimeField(blank=True, help_text="Where its next digest begins.", null=True),
        ),
        migrations.AddField(
            model_name="experiment",
            name="dismissed_at",
            field=models.DateTimeField(blank=True, help_text="When its failure was put out of sight.", null=True),
        ),
        migrations.AddField(
            model_name="mission",
            name="dismissed_at",
            field=models.DateTimeField(blank=True, help_text="When its failure was put out of sight.", null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="label",
            field=models.TextField(
                default="", editable=False, help_text="The shortest end of its path that no other has."
            ),
        ),
        migrations.AddField(
            model_name="suggestion",
            name="proposed_by",
            field=models.CharField(blank=True, help_text="Of a proposal.", max_length=150),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="landed_at",
            field=models.DateTimeField(blank=True, db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="away_since",
            field=models.DateTimeField(blank=True, help_text="Where the overview's news begins for them.", null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="seen_at",
            field=models.DateTimeField(blank=True, help_text="When they last opened the overview.", null=True),
        ),
        migrations.AlterField(
            model_name="itemfailure",
            name="task",
            field=models.CharField(
                choices=[
                    ("find_experiments", "look for new experiments"),
                    ("read_project_file", "read the project file"),
                    ("read_issues", "read the labelled issues"),
                    ("fire_schedule", "fire a schedule"),
                    ("read_experiment", "read the experiment's files"),
                    ("run_commands", "carry out a command"),
                    ("push_best", "push the best commit"),
                    ("fetch_best", "fetch the best commit"),
                    ("decide", "decide the mission's next step"),
                    ("move_branch", "move the mission's branch"),
                    ("assign", "assign a worker"),
                    ("supervise_attempt", "follow the attempt's runner"),
                    ("reread_attempt", "read the attempt's files again"),
                    ("reclaim", "take work back from a silent worker"),
                    ("export_decisions", "write the decisions' files"),
                    ("open_pull_request", "open the pull request"),
                    ("compare_branches", "compare the branches with their targets"),
                    ("follow_pull_request", "follow the pull request"),
                    ("delete_leftovers", "delete old leftovers"),
                    ("read_audit_entry", "read an audit entry"),
                    ("read_watches", "read the experiment's watches"),
                    ("assign_inquiry", "give a question to a worker"),
                    ("supervise_inquiry", "follow a question's runner"),
                    ("render_page", "update a live page"),
                    ("missions", "move missions on"),
                    ("arrivals", "follow schedules and issues"),
                    ("pages", "bring the pages up to date"),
                    ("heartbeat", "renew the worker's lease"),
                    ("notifications", "send notifications"),
                    ("digests", "write the daily digests"),
                    ("pull_requests", "open and follow pull requests"),
                    ("standing", "follow the targets"),
                    ("retention", "apply the retention"),
                    ("audit_spool", "read the command line's audit entries"),
                    ("lost_gains", "look for lost gains"),
                    ("stall_notices", "tell of stalls"),
                    ("worker_runs", "follow the worker's runs"),
                    ("worker_commands", "take the worker's commands"),
                    ("worker_jobs", "take the worker's jobs"),
                ],
                max_length=32,
            ),
        ),
        migrations.AlterField(
            model_name="notice",
            name="kind",
            field=models.CharField(
                choices=[
                    ("needs_you", "Something needs a person"),
                    ("ended", "A run ends"),
                    ("failed", "A run fails or crashes"),
                    ("budget", "A budget runs out"),
                    ("digest", "The daily digest is due"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="suggestion",
            name="kind",
            field=models.CharField(
                choices=[("issue", "Issue"), ("lost_gain", "lost gain"), ("proposal", "Proposal")], max_length=16
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                fields=["ended_at", "experiment", "mission", "cost_basis", "usd", "kind", "role"],
                name="attempts_by_end",
            ),
        ),
        migrations.AddConstraint(
            model_name="suggestion",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["issue", "lost_gain", "proposal"])), name="suggestion_kind_is_known"
            ),
        ),
        migrations.AddField(
            model_name="removedspend",
            name="project",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="removed_spend",
                to="control.project",
            ),
        ),
        migrations.AddIndex(
            model_name="removedspend",
            index=models.Index(
                condition=models.Q(("route", ""), _negated=True),
                fields=["route", "dealt_at"],
                name="removed_spend_of_a_route",
            ),
        ),
    ]
