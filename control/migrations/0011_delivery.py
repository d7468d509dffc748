import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0010_waits_and_stalls"),
    ]

    operations = [
        migrations.CreateModel(
            name="ScheduledWork",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("mission", "Mission"), ("experiment", "Experiment"), ("watch", "Watch")],
                        max_length=16,
                    ),
                ),
                ("name", models.CharField(help_text="The mission's file, or the experiment's name.", max_length=300)),
                ("times", models.JSONField(default=list, help_text="The `cron` and `timezone` of each entry.")),
                (
                    "problem",
                    models.TextField(
                        blank=True, help_text="Why it would fail if it fired now, as far as a glance tells."
                    ),
                ),
                (
                    "next_at",
                    models.DateTimeField(help_text="It moves on only when a firing's outcome is recorded.", null=True),
                ),
                ("claimed_until", models.DateTimeField(help_text="A server is firing it.", null=True)),
                (
                    "progress_before",
                    models.TextField(blank=True, help_text="How far its experiment was, as a start was tried."),
                ),
                ("revision", models.BigIntegerField(default=0)),
                ("fired_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[("started", "Started"), ("skipped", "Skipped"), ("failed", "Failed")],
                        max_length=16,
                    ),
                ),
                ("message", models.TextField(blank=True)),
            ],
            options={
                "verbose_name": "schedule",
                "ordering": ["id"],
            },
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
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="command",
            name="command_action_is_known",
        ),
        migrations.RemoveConstraint(
            model_name="experiment",
            name="experiment_delivery_state_is_known",
        ),
        migrations.RemoveConstraint(
            model_name="mission",
            name="mission_delivery_state_is_known",
        ),
        migrations.RemoveConstraint(
            model_name="taskcard",
            name="card_origin_is_known",
        ),
        migrations.AddField(
            model_name="experiment",
            name="behind",
            field=models.PositiveIntegerField(default=0, help_text="The target's commits that the branch lacks."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="carried",
            field=models.PositiveIntegerField(
                default=0, help_text="The commits that it began on, and the target lacks."
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="compared_with",
            field=models.TextField(blank=True, help_text="The target. Empty until the branch has been compared."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="conflicts",
            field=models.JSONField(blank=True, default=list, help_text="The paths in which the two would conflict."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="forge_due_at",
            field=models.DateTimeField(help_text="When it is read next.", null=True),
        ),
        migrations.AddField(
            model_name="experiment",
            name="forge_failures",
            field=models.PositiveIntegerField(default=0, help_text="In a row."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="forge_problem",
            field=models.TextField(blank=True, help_text="Why it couldn't be read the last time."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="last_seen",
            field=models.JSONField(blank=True, default=dict, help_text="Where the branches were."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="latest_update",
            field=models.JSONField(help_text="The last merge that was asked of it, and how that went.", null=True),
        ),
        migrations.AddField(
            model_name="experiment",
            name="look_problem",
            field=models.TextField(blank=True, help_text="Why the last look was not whole."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="looked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="experiment",
            name="merged_commit",
            field=models.CharField(blank=True, help_text="The head of the last one that was merged.", max_length=64),
        ),
        migrations.AddField(
            model_name="experiment",
            name="private_commits",
            field=models.JSONField(blank=True, default=list, help_text="Those that held its last delivery back."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="pull_request_checks",
            field=models.JSONField(blank=True, default=list, help_text="Each has a name, a state and a url."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="pull_request_review",
            field=models.CharField(blank=True, help_text="Such as `changes_requested`.", max_length=32),
        ),
        migrations.AddField(
            model_name="experiment",
            name="pull_request_state",
            field=models.CharField(
                blank=True, choices=[("open", "Open"), ("merged", "Merged"), ("closed", "Closed")], max_length=16
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="pull_request_text",
            field=models.JSONField(blank=True, default=dict, help_text="The title and body that Pawl last gave."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="remote_tips",
            field=models.JSONField(blank=True, default=list, help_text="Where the remote's branch has been, in order."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="target",
            field=models.TextField(
                blank=True, help_text="The branch that its work returns to, such as `upstream/main`."
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="unpushed",
            field=models.PositiveIntegerField(default=0, help_text="The branch's commits that the remote lacks."),
        ),
        migrations.AddField(
            model_name="experiment",
            name="vouched_commit",
            field=models.CharField(blank=True, help_text="A person has let its history be pushed.", max_length=64),
        ),
        migrations.AddField(
            model_name="mission",
            name="behind",
            field=models.PositiveIntegerField(default=0, help_text="The target's commits that the branch lacks."),
        ),
        migrations.AddField(
            model_name="mission",
            name="borrowed_branch",
            field=models.TextField(blank=True, help_text="That experiment's, on which its cards land."),
        ),
        migrations.AddField(
            model_name="mission",
            name="carried",
            field=models.PositiveIntegerField(
                default=0, help_text="The commits that it began on, and the target lacks."
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="compared_with",
            field=models.TextField(blank=True, help_text="The target. Empty until the branch has been compared."),
        ),
        migrations.AddField(
            model_name="mission",
            name="conflicts",
            field=models.JSONField(blank=True, default=list, help_text="The paths in which the two would conflict."),
        ),
        migrations.AddField(
            model_name="mission",
            name="forge_due_at",
            field=models.DateTimeField(help_text="When it is read next.", null=True),
        ),
        migrations.AddField(
            model_name="mission",
            name="forge_failures",
            field=models.PositiveIntegerField(default=0, help_text="In a row."),
        ),
        migrations.AddField(
            model_name="mission",
            name="forge_problem",
            field=models.TextField(blank=True, help_text="Why it couldn't be read the last time."),
        ),
        migrations.AddField(
            model_name="mission",
            name="last_seen",
            field=models.JSONField(blank=True, default=dict, help_text="Where the branches were."),
        ),
        migrations.AddField(
            model_name="mission",
            name="look_problem",
            field=models.TextField(blank=True, help_text="Why the last look was not whole."),
        ),
        migrations.AddField(
            model_name="mission",
            name="looked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="mission",
            name="mends",
            field=models.OneToOneField(
                blank=True,
                help_text="The experiment whose pull request's follow-ups it holds.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="mending",
                to="control.experiment",
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="merged_commit",
            field=models.CharField(blank=True, help_text="The head of the last one that was merged.", max_length=64),
        ),
        migrations.AddField(
            model_name="mission",
            name="private_commits",
            field=models.JSONField(blank=True, default=list, help_text="Those that held its last delivery back."),
        ),
        migrations.AddField(
            model_name="mission",
            name="pull_request_checks",
            field=models.JSONField(blank=True, default=list, help_text="Each has a name, a state and a url."),
        ),
        migrations.AddField(
            model_name="mission",
            name="pull_request_review",
            field=models.CharField(blank=True, help_text="Such as `changes_requested`.", max_length=32),
        ),
        migrations.AddField(
            model_name="mission",
            name="pull_request_state",
            field=models.CharField(
                blank=True, choices=[("open", "Open"), ("merged", "Merged"), ("closed", "Closed")], max_length=16
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="pull_request_text",
            field=models.JSONField(blank=True, default=dict, help_text="The title and body that Pawl last gave."),
        ),
        migrations.AddField(
            model_name="mission",
            name="remote_tips",
            field=models.JSONField(blank=True, default=list, help_text="Where the remote's branch has been, in order."),
        ),
        migrations.AddField(
            model_name="mission",
            name="target",
            field=models.TextField(
                blank=True, help_text="The branch that its work returns to, such as `upstream/main`."
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="unpushed",
            field=models.PositiveIntegerField(default=0, help_text="The branch's commits that the remote lacks."),
        ),
        migrations.AddField(
            model_name="mission",
            name="vouched_commit",
            field=models.CharField(blank=True, help_text="A person has let its history be pushed.", max_length=64),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="awaits_push",
            field=models.BooleanField(default=False, help_text="Once it has landed, its branch is pushed unasked."),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="merges",
            field=models.CharField(
                blank=True, help_text="The commit that it brings in, if that is its job.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="merges_from",
            field=models.TextField(blank=True, help_text="That commit's branch, such as `main`."),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="replays",
            field=models.TextField(
                blank=True, help_text="`SINCE..TIP`, if that work goes on top of the commit instead."
            ),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="source",
            field=models.TextField(blank=True, help_text="The comment or the check on a pull request that it answers."),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="source_url",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="command",
            name="action",
            field=models.CharField(
                choices=[
                    ("start", "Start"),
                    ("pause", "Pause"),
                    ("unpause", "Unpause"),
                    ("stop", "Stop"),
                    ("tell", "Tell"),
                    ("verify", "Verify"),
                    ("watch", "Watch"),
                    ("retest", "Retest"),
                    ("build-on", "Build On"),
                    ("update", "Update"),
                    ("notes", "Notes"),
                    ("write", "Write"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="experiment",
            name="delivery_state",
            field=models.CharField(
                choices=[
                    ("untried", "Untried"),
                    ("failed", "Failed"),
                    ("waiting", "Waiting"),
                    ("pushed", "Pushed"),
                    ("complete", "Complete"),
                ],
                default="untried",
                max_length=16,
            ),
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
            model_name="mission",
            name="delivery_state",
            field=models.CharField(
                choices=[
                    ("untried", "Untried"),
                    ("failed", "Failed"),
                    ("waiting", "Waiting"),
                    ("pushed", "Pushed"),
                    ("complete", "Complete"),
                ],
                default="untried",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="taskcard",
            name="origin",
            field=models.CharField(
                choices=[
                    ("person", "Person"),
                    ("plan", "Plan"),
                    ("follow_up", "follow-up"),
                    ("backlog", "Backlog"),
                    ("merge", "Merge"),
                ],
                default="person",
                max_length=16,
            ),
        ),
        migrations.AddConstraint(
            model_name="command",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "action__in",
                        [
                            "start",
                            "pause",
                            "unpause",
                            "stop",
                            "tell",
                            "verify",
                            "watch",
                            "retest",
                            "build-on",
                            "update",
                            "notes",
                            "write",
                        ],
                    )
                ),
                name="command_action_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.CheckConstraint(
                condition=models.Q(("delivery_state__in", ["untried", "failed", "waiting", "pushed", "complete"])),
                name="experiment_delivery_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.CheckConstraint(
                condition=models.Q(("delivery_state__in", ["untried", "failed", "waiting", "pushed", "complete"])),
                name="mission_delivery_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.UniqueConstraint(
                condition=models.Q(("source", ""), _negated=True),
                fields=("mission", "source"),
                name="one_card_per_source",
            ),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.CheckConstraint(
                condition=models.Q(("origin__in", ["person", "plan", "follow_up", "backlog", "merge"])),
                name="card_origin_is_known",
            ),
        ),
        migrations.AddField(
            model_name="scheduledwork",
            name="experiment",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="control.experiment"
            ),
        ),
        migrations.AddField(
            model_name="scheduledwork",
            name="mission",
            field=models.ForeignKey(
                help_text="Its latest.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="control.mission",
            ),
        ),
        migrations.AddField(
            model_name="scheduledwork",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="schedules", to="control.project"
            ),
        ),
        migrations.AddField(
            model_name="suggestion",
            name="mission",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="suggestion", to="control.mission"
            ),
        ),
        migrations.AddField(
            model_name="suggestion",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="suggestions", to="control.project"
            ),
        ),
        migrations.AddConstraint(
            model_name="scheduledwork",
            constraint=models.UniqueConstraint(fields=("project", "kind", "name"), name="one_schedule_per_work"),
        ),
        migrations.AddConstraint(
            model_name="scheduledwork",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["mission", "experiment", "watch"])), name="schedule_kind_is_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="scheduledwork",
            constraint=models.CheckConstraint(
                condition=models.Q(("outcome", ""), ("outcome__in", ["started", "skipped", "failed"]), _connector="OR"),
                name="schedule_outcome_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="suggestion",
            constraint=models.UniqueConstraint(fields=("project", "kind", "key"), name="one_suggestion_per_key"),
        ),
        migrations.AddConstraint(
            model_name="suggestion",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["issue", "lost_gain"])), name="suggestion_kind_is_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="suggestion",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["proposed", "approved", "rejected", "withdrawn"])),
                name="suggestion_state_is_known",
            ),
        ),
    ]
