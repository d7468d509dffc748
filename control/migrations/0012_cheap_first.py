import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0011_delivery"),
    ]

    operations = [
        migrations.CreateModel(
            name="Inquiry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("usd", models.FloatField(null=True)),
                ("cost_basis", models.CharField(default="unknown", max_length=16)),
                ("usage_is_partial", models.BooleanField(default=False)),
                ("charged_usd", models.FloatField(default=0, help_text="What counts against caps.")),
                ("charged_tokens", models.BigIntegerField(default=0)),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Names its folder, which another database's can't be taken for."
                    ),
                ),
                ("route", models.CharField(blank=True, max_length=80)),
                ("text", models.TextField()),
                ("asked_by", models.CharField(max_length=150)),
                ("asked_at", models.DateTimeField()),
                ("state", models.CharField(default="queued", max_length=16)),
                ("answer", models.TextField(blank=True)),
                (
                    "note",
                    models.TextField(
                        blank=True, help_text="What it waits for or is doing, or why it has no whole answer."
                    ),
                ),
                (
                    "start",
                    models.TextField(
                        blank=True, help_text="Whether the agent resumed its conversation, if it had one."
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                ("worker", models.CharField(blank=True, max_length=100)),
                ("dealt_at", models.DateTimeField(null=True)),
                (
                    "allowance",
                    models.TextField(blank=True, help_text="Its time and its share of the budgets, as JSON."),
                ),
                ("is_tended", models.BooleanField(default=False, help_text="Its worker has yet to put it away.")),
                (
                    "was_launched",
                    models.BooleanField(
                        default=False, help_text="Set before its runner starts, so no second one does."
                    ),
                ),
                ("stop_reason", models.TextField(blank=True, help_text="Why it has been asked to stop.")),
            ],
            options={
                "verbose_name_plural": "inquiries",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="RequestPlace",
            fields=[
                ("key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("route", models.CharField(max_length=80)),
                ("asked_at", models.DateTimeField(help_text="The line is in this order.")),
                ("is_held", models.BooleanField(default=False, help_text="It no longer waits.")),
                ("alive_until", models.DateTimeField(help_text="The end of its lease, which its pacer renews.")),
                ("counts_until", models.DateTimeField(help_text="Toward the route's requests a minute.")),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="taskcard",
            name="card_stage_is_known",
        ),
        migrations.AddField(
            model_name="attempt",
            name="allowance",
            field=models.JSONField(default=dict, help_text="The caps of an experiment's attempt that drew a route."),
        ),
        migrations.AddField(
            model_name="route",
            name="requests_at_once",
            field=models.PositiveIntegerField(blank=True, help_text="To the model.", null=True),
        ),
        migrations.AddField(
            model_name="route",
            name="requests_per_minute",
            field=models.PositiveIntegerField(blank=True, help_text="To the model.", null=True),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="remainder",
            field=models.CharField(blank=True, help_text="The key of the card with its unlanded steps.", max_length=80),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="steps_done",
            field=models.IntegerField(default=0, help_text="From `progress`, which lists don't load."),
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
            model_name="taskcard",
            name="stage",
            field=models.CharField(
                blank=True,
                choices=[
                    ("plan", "Plan"),
                    ("work", "Work"),
                    ("choose", "Choose"),
                    ("combine", "Combine"),
                    ("screen", "Screen"),
                    ("review", "Review"),
                    ("approve", "Approve"),
                    ("land", "Land"),
                ],
                help_text="Empty until it has started.",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("tier", ""), _negated=True), fields=["kind", "day"], name="attempts_on_a_tier"
            ),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("stage", ""),
                    ("stage__in", ["plan", "work", "choose", "combine", "screen", "review", "approve", "land"]),
                    _connector="OR",
                ),
                name="card_stage_is_known",
            ),
        ),
        migrations.AddField(
            model_name="inquiry",
            name="attempt",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="inquiries", to="control.attempt"
            ),
        ),
        migrations.AddField(
            model_name="inquiry",
            name="card",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="inquiries", to="control.taskcard"
            ),
        ),
        migrations.AddField(
            model_name="inquiry",
            name="experiment",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="inquiries",
                to="control.experiment",
            ),
        ),
        migrations.AddField(
            model_name="inquiry",
            name="mission",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="inquiries", to="control.mission"
            ),
        ),
        migrations.AddIndex(
            model_name="requestplace",
            index=models.Index(fields=["route", "alive_until"], name="place_alive"),
        ),
        migrations.AddIndex(
            model_name="requestplace",
            index=models.Index(fields=["route", "counts_until"], name="place_counts"),
        ),
        migrations.AddIndex(
            model_name="inquiry",
            index=models.Index(condition=models.Q(("ended_at", None)), fields=["dealt_at"], name="open_inquiries"),
        ),
        migrations.AddIndex(
            model_name="inquiry",
            index=models.Index(condition=models.Q(("is_tended", True)), fields=["worker"], name="tended_inquiries"),
        ),
        migrations.AddIndex(
            model_name="inquiry",
            index=models.Index(fields=["route", "dealt_at"], name="inquiries_of_a_route"),
        ),
        migrations.AddConstraint(
            model_name="inquiry",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("card__isnull", True), ("experiment__isnull", False), ("mission__isnull", True)),
                    models.Q(("experiment__isnull", True), ("mission__isnull", False)),
                    _connector="OR",
                ),
                name="inquiry_has_one_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="inquiry",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["queued", "running", "answered", "failed", "stopped"])),
                name="inquiry_state_is_known",
            ),
        ),
    ]
