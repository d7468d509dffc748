import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import control.models.attempts


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("actor", models.CharField(max_length=150)),
                ("action", models.CharField(max_length=64)),
                ("target", models.TextField()),
                ("detail", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                ("url", models.TextField(help_text="An Apprise URL. It is a secret, and is never shown again.")),
                ("kinds", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Experiment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pull_request", models.TextField(blank=True)),
                ("delivery", models.TextField(blank=True, help_text="How its last delivery went.")),
                ("delivered", models.CharField(blank=True, help_text="The commit that was last tried.", max_length=64)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("usd", models.FloatField(null=True)),
                ("cost_basis", models.CharField(default="unknown", max_length=16)),
                ("usage_is_partial", models.BooleanField(default=False)),
                ("charged_usd", models.FloatField(default=0, help_text="What counts against caps.")),
                ("charged_tokens", models.BigIntegerField(default=0)),
                ("name", models.CharField(max_length=100)),
                ("flavor", models.CharField(default="pawl", max_length=16)),
                ("description", models.TextField(blank=True)),
                ("direction", models.CharField(blank=True, max_length=3)),
                ("settings", models.JSONField(default=dict, help_text="The parts of config.toml that pages show.")),
                ("guidance", models.JSONField(default=list)),
                ("problems", models.JSONField(default=list, help_text="What is wrong with the files.")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("new", "new"),
                            ("queued", "queued"),
                            ("running", "running"),
                            ("paused", "paused"),
                            ("finished", "finished"),
                            ("stopped", "stopped"),
                            ("crashed", "crashed"),
                            ("failed", "failed"),
                        ],
                        default="new",
                        max_length=16,
                    ),
                ),
                ("status_message", models.TextField(blank=True)),
                (
                    "request",
                    models.CharField(blank=True, help_text="A pause or stop that is yet to be obeyed.", max_length=16),
                ),
                ("current_step", models.CharField(blank=True, max_length=32)),
                ("iter_in_progress", models.BigIntegerField(null=True)),
                ("iterations_completed", models.BigIntegerField(default=0)),
                ("run_iterations_completed", models.BigIntegerField(default=0)),
                ("baseline_score", models.FloatField(null=True)),
                ("best_score", models.FloatField(null=True)),
                ("best_iter", models.BigIntegerField(null=True)),
                ("best_commit", models.TextField(blank=True)),
                ("noise", models.FloatField(help_text="The standard deviation of one run of the scorer.", null=True)),
                ("holdout_queries", models.BigIntegerField(default=0)),
                ("base_commit", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                ("waiting_until", models.DateTimeField(help_text="When the provider is tried again.", null=True)),
                ("worker", models.CharField(blank=True, max_length=100)),
                (
                    "is_queued",
                    models.BooleanField(
                        db_index=True, default=False, help_text="It is to start when a worker has room."
                    ),
                ),
                (
                    "remote",
                    models.TextField(
                        blank=True, help_text="What carries its commits, if its files are on another machine."
                    ),
                ),
                (
                    "clone",
                    models.CharField(blank=True, help_text="Tells its clone there from any other.", max_length=40),
                ),
                ("cursors", models.JSONField(default=dict, help_text="How far each journal has been read.")),
                (
                    "revision",
                    models.BigIntegerField(
                        default=0, help_text="Raised by every change to it, its attempts or its events."
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Mission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pull_request", models.TextField(blank=True)),
                ("delivery", models.TextField(blank=True, help_text="How its last delivery went.")),
                ("delivered", models.CharField(blank=True, help_text="The commit that was last tried.", max_length=64)),
                ("title", models.CharField(max_length=300)),
                ("source", models.TextField(help_text="The TOML as it was submitted.")),
                ("settings", models.TextField(help_text="The definition without its cards, as JSON.")),
                ("created_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("planning", "Planning"),
                            ("active", "Active"),
                            ("waiting", "Waiting"),
                            ("paused", "Paused"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="active",
                        max_length=16,
                    ),
                ),
                ("status_message", models.TextField(blank=True)),
                ("next_step", models.CharField(default="advance", max_length=32)),
                (
                    "course",
                    models.TextField(
                        default="{}", help_text="What the captain remembers of the whole mission, as JSON."
                    ),
                ),
                (
                    "advances",
                    models.IntegerField(
                        default=0, help_text="Decisions that a person has allowed, and are yet to be made."
                    ),
                ),
                ("epoch", models.IntegerField(default=1)),
                ("base_commit", models.CharField(max_length=64)),
                (
                    "remote",
                    models.TextField(
                        blank=True, help_text="What carries its commits between machines, if anything does."
                    ),
                ),
                ("tip", models.CharField(max_length=64)),
                (
                    "wake_at",
                    models.DateTimeField(db_index=True, help_text="When the captain next looks at it.", null=True),
                ),
                ("revision", models.BigIntegerField(default=0)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(help_text="Names the happening, so that it is told once.", unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("needs_you", "Something needs a person"),
                            ("ended", "A run ends"),
                            ("failed", "A run fails or crashes"),
                            ("budget", "A budget runs out"),
                        ],
                        max_length=16,
                    ),
                ),
                ("title", models.TextField()),
                ("body", models.TextField(blank=True)),
                ("path", models.TextField(help_text="The page that it links back to.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField(unique=True)),
                (
                    "remote",
                    models.TextField(default="origin", help_text="The name or URL of the remote that Pawl pushes to."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["path"],
            },
        ),
        migrations.CreateModel(
            name="Retention",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("artifact_days", models.PositiveIntegerField(blank=True, null=True)),
                ("ref_days", models.PositiveIntegerField(blank=True, null=True)),
                ("checkout_days", models.PositiveIntegerField(blank=True, default=14, null=True)),
                ("swept_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name_plural": "retention",
            },
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80, unique=True)),
                ("tier", models.CharField(max_length=80)),
                ("settings", models.JSONField(default=dict, help_text="The keys of [agent].")),
                (
                    "limits",
                    models.JSONField(
                        default=dict, help_text="The keys of [budget]; usd and tokens are for any 24 hours."
                    ),
                ),
                ("max_at_once", models.PositiveIntegerField(blank=True, null=True)),
                ("starts_per_minute", models.PositiveIntegerField(blank=True, null=True)),
                ("enabled", models.BooleanField(default=True)),
                ("resting_until", models.DateTimeField(blank=True, null=True)),
                ("reason", models.TextField(blank=True, help_text="Why it rests, or is switched off.")),
                ("failures", models.IntegerField(default=0, help_text="In a row.")),
            ],
            options={
                "ordering": ["tier", "id"],
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "is_built_in",
                    models.BooleanField(default=False, help_text="Part of a server, and so beside its repositories."),
                ),
                ("home", models.CharField(help_text="Tells one PAWL_HOME from another.", max_length=64)),
                ("width", models.PositiveIntegerField(help_text="How many runners it has at once.")),
                ("labels", models.JSONField(default=list)),
                (
                    "mode",
                    models.CharField(
                        choices=[("open", "Open"), ("hold", "Hold"), ("drain", "Drain")], default="open", max_length=8
                    ),
                ),
                ("floor_gb", models.FloatField(default=0.2, help_text="Below this much free disk, it starts nothing.")),
                ("gap", models.FloatField(default=0, help_text="Seconds between starts.")),
                ("beat_at", models.DateTimeField(null=True)),
                ("load", models.FloatField(default=0)),
                ("free_gb", models.FloatField(default=0)),
                ("is_short_of_disk", models.BooleanField(default=False)),
                ("dealt_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined")),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("operator", "Operator"), ("admin", "Admin")],
                        default="viewer",
                        max_length=16,
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("folder", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=255)),
                ("stamp", models.BigIntegerField(help_text="When the file was last written, in nanoseconds.")),
                ("content", models.BinaryField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("folder", "name"), name="one_artifact_per_name")],
            },
        ),
        migrations.CreateModel(
            name="Command",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("action", models.CharField(max_length=16)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "experiment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="commands", to="control.experiment"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="FanIn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField()),
                ("completed", models.IntegerField(default=0)),
                ("failed", models.IntegerField(default=0)),
                ("cancelled", models.IntegerField(default=0)),
                ("lanes", models.JSONField(default=list, help_text="How each lane ended.")),
                ("summary", models.TextField(blank=True)),
                ("collapsed_at", models.DateTimeField(help_text="Empty while lanes are at work.", null=True)),
                (
                    "experiment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fan_ins",
                        to="control.experiment",
                    ),
                ),
                (
                    "mission",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fan_ins",
                        to="control.mission",
                    ),
                ),
            ],
            options={
                "verbose_name": "fan-in",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("made_at", models.DateTimeField()),
                ("stop_reason", models.CharField(max_length=64)),
                ("source", models.CharField(max_length=64)),
                ("summary", models.TextField()),
                ("record", models.JSONField(default=dict)),
                (
                    "fan_in",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="decisions",
                        to="control.fanin",
                    ),
                ),
                (
                    "mission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="decisions", to="control.mission"
                    ),
                ),
            ],
            options={
                "ordering": ["mission_id", "number"],
            },
        ),
        migrations.CreateModel(
            name="Invite",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("operator", "Operator"), ("admin", "Admin")], max_length=16
                    ),
                ),
                ("note", models.CharField(blank=True, help_text="Who it is for.", max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="invites", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                ("usd", models.FloatField(null=True)),
                ("cost_basis", models.CharField(default="unknown", max_length=16)),
                ("usage_is_partial", models.BooleanField(default=False)),
                ("charged_usd", models.FloatField(default=0, help_text="What counts against caps.")),
                ("charged_tokens", models.BigIntegerField(default=0)),
                ("number", models.BigIntegerField()),
                ("kind", models.CharField(default="iteration", max_length=16)),
                ("worker", models.CharField(max_length=255)),
                ("started_at", models.DateTimeField()),
                (
                    "day",
                    control.models.attempts.DayOfStart(
                        help_text="In UTC. An index can sum by it, as it can't by a part of started_at."
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("merged", "merged"),
                            ("discarded", "discarded"),
                            ("denied", "denied"),
                            ("noop", "noop"),
                            ("invalid", "invalid"),
                            ("killed", "killed"),
                            ("complete", "complete"),
                            ("partial", "partial"),
                            ("failed", "failed"),
                            ("blocked", "blocked"),
                            ("nothing_to_do", "nothing_to_do"),
                            ("gate_red", "gate_red"),
                            ("base_red", "base_red"),
                            ("conflict", "conflict"),
                            ("retry", "retry"),
                            ("impossible", "impossible"),
                            ("unclear", "unclear"),
                            ("crashed", "crashed"),
                            ("provider", "provider"),
                            ("lost", "lost"),
                            ("stopped", "stopped"),
                        ],
                        max_length=16,
                    ),
                ),
                ("score", models.FloatField(null=True)),
                ("best_so_far", models.FloatField(null=True)),
                ("agent_exit", models.BigIntegerField(null=True)),
                ("agent_killed_by_budget", models.BooleanField(default=False)),
                ("diff_lines", models.BigIntegerField(default=0)),
                ("notes", models.TextField(blank=True)),
                ("summary", models.TextField(blank=True)),
                ("commit", models.TextField(blank=True)),
                ("failure", models.CharField(blank=True, help_text="The provider's, not the agent's.", max_length=16)),
                ("samples", models.JSONField(default=list)),
                ("evidence", models.JSONField(default=dict, help_text="What the decision rested on.")),
                ("lane", models.CharField(blank=True, max_length=100)),
                ("phase", models.CharField(blank=True, max_length=80)),
                ("role", models.CharField(blank=True, max_length=80)),
                ("route", models.CharField(blank=True, max_length=80)),
                ("tier", models.CharField(blank=True, max_length=80)),
                ("labels", models.JSONField(default=list)),
                ("generation", models.IntegerField(default=1)),
                ("epoch", models.IntegerField(default=1)),
                ("packet", models.TextField(blank=True)),
                ("report", models.TextField(blank=True)),
                ("context", models.JSONField(default=dict, help_text="Mirrors context.json.")),
                ("steps", models.JSONField(default=list, help_text="Mirrors events.jsonl.")),
                ("step", models.CharField(blank=True, max_length=32)),
                ("dealt_at", models.DateTimeField(null=True)),
                ("halt", models.CharField(blank=True, help_text="Why it has been asked to stop.", max_length=16)),
                ("is_open", models.BooleanField(default=False, help_text="The captain is yet to act on its end.")),
                ("is_tended", models.BooleanField(default=False, help_text="Its worker may have a runner for it.")),
                ("is_mirrored", models.BooleanField(default=False, help_text="Its files come through the database.")),
                (
                    "consumed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="consumed",
                        to="control.decision",
                    ),
                ),
                (
                    "dispatched_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="dispatched",
                        to="control.decision",
                    ),
                ),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="control.experiment",
                    ),
                ),
                (
                    "fan_in",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="attempts",
                        to="control.fanin",
                    ),
                ),
                (
                    "mission",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="control.mission",
                    ),
                ),
            ],
            options={
                "ordering": ["experiment_id", "mission_id", "number"],
            },
        ),
        migrations.AddField(
            model_name="mission",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="missions", to="control.project"
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="experiments", to="control.project"
            ),
        ),
        migrations.CreateModel(
            name="TaskCard",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=80)),
                ("title", models.CharField(max_length=300)),
                ("needs", models.TextField(blank=True, help_text="Keys, with spaces between them.")),
                ("written", models.TextField(help_text="The whole card, as JSON.")),
                ("position", models.IntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("waiting", "Waiting"),
                            ("ready", "Ready"),
                            ("working", "Working"),
                            ("review", "Review"),
                            ("landing", "Landing"),
                            ("done", "Done"),
                            ("blocked", "Blocked"),
                            ("failed", "Failed"),
                            ("rejected", "Rejected"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("progress", models.TextField(blank=True, help_text="What the captain remembers of it, as JSON.")),
                (
                    "origin",
                    models.CharField(
                        choices=[("person", "Person"), ("plan", "Plan"), ("follow_up", "follow-up")],
                        default="person",
                        max_length=16,
                    ),
                ),
                ("depth", models.IntegerField(default=0, help_text="How many follow-ups lie between it and the plan.")),
                ("assessed", models.JSONField(default=dict)),
                (
                    "taken_up",
                    models.BooleanField(
                        default=True, help_text="False for a follow-up until the captain has it in hand."
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("commit", models.CharField(blank=True, help_text="The one that landed.", max_length=64)),
                (
                    "mission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cards", to="control.mission"
                    ),
                ),
                (
                    "proposed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="proposals",
                        to="control.attempt",
                    ),
                ),
            ],
            options={
                "ordering": ["mission_id", "position", "id"],
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("commit", models.TextField(blank=True, help_text="The one that was shown.")),
                ("author", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("text", models.TextField(blank=True)),
                ("comments", models.JSONField(default=list, help_text="On lines.")),
                (
                    "effect",
                    models.CharField(
                        choices=[
                            ("approval", "approved it"),
                            ("rework", "sent it back for rework"),
                            ("guidance", "sent guidance"),
                            ("new_card", "asked for a new card"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "attempt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="control.attempt",
                    ),
                ),
                (
                    "card",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="control.taskcard",
                    ),
                ),
                (
                    "new_card",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="control.taskcard"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=32)),
                (
                    "subject",
                    models.TextField(blank=True, help_text="The lane, role, route or commit that it is about."),
                ),
                ("text", models.TextField()),
                ("choices", models.JSONField(default=list)),
                ("asked_at", models.DateTimeField(auto_now_add=True)),
                (
                    "is_open",
                    models.BooleanField(db_index=True, default=True, help_text="Until acted on, or withdrawn."),
                ),
                ("choice", models.CharField(blank=True, max_length=100)),
                ("answer", models.TextField(blank=True)),
                ("answered_by", models.CharField(blank=True, max_length=150)),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "attempt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="questions",
                        to="control.attempt",
                    ),
                ),
                (
                    "mission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="questions", to="control.mission"
                    ),
                ),
                (
                    "card",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="control.taskcard",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="fanin",
            name="card",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="fan_ins", to="control.taskcard"
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="card",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="decisions", to="control.taskcard"
            ),
        ),
        migrations.AddField(
            model_name="attempt",
            name="card",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attempts",
                to="control.taskcard",
            ),
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("api", "API token"), ("sign_in", "Sign-in link")], max_length=16)),
                ("name", models.CharField(blank=True, help_text="What it is for.", max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("used_at", models.DateTimeField(blank=True, help_text="To the minute.", null=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField()),
                ("ts", models.DateTimeField()),
                ("kind", models.TextField()),
                ("iter", models.BigIntegerField(null=True)),
                ("step", models.TextField(blank=True)),
                ("message", models.TextField(blank=True)),
                (
                    "experiment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="control.experiment",
                    ),
                ),
            ],
            options={
                "ordering": ["experiment_id", "seq"],
                "indexes": [
                    models.Index(fields=["experiment", "iter", "seq"], name="events_of_an_attempt"),
                    models.Index(fields=["experiment", "kind", "seq"], name="events_of_a_kind"),
                ],
                "constraints": [models.UniqueConstraint(fields=("experiment", "seq"), name="one_event_per_seq")],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("sent", "Sent"), ("failed", "Failed")],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("tries", models.IntegerField(default=0)),
                ("due_at", models.DateTimeField(help_text="When it is tried next.")),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="control.destination"
                    ),
                ),
                (
                    "notice",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="deliveries", to="control.notice"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["-id"],
                "indexes": [models.Index(fields=["state", "due_at"], name="deliveries_due")],
                "constraints": [
                    models.UniqueConstraint(fields=("notice", "destination"), name="one_delivery_per_destination")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.UniqueConstraint(fields=("project", "flavor", "name"), name="one_row_per_folder"),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.UniqueConstraint(fields=("mission", "key"), name="one_card_per_key"),
        ),
        migrations.AddConstraint(
            model_name="fanin",
            constraint=models.UniqueConstraint(fields=("experiment", "number"), name="one_fan_in_per_round"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(fields=("mission", "number"), name="one_decision_per_number"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(condition=models.Q(("is_open", True)), fields=["mission"], name="open_attempts"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(condition=models.Q(("is_tended", True)), fields=["worker"], name="tended_attempts"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("route", ""), _negated=True),
                fields=["route", "dealt_at"],
                name="attempts_of_a_route",
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["started_at", "experiment", "mission"], name="attempts_by_start"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["usd"], name="attempts_by_cost"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["diff_lines"], name="attempts_by_size"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["score"], name="attempts_by_score"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["outcome", "started_at"], name="attempts_of_an_outcome"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["kind", "started_at"], name="attempts_of_a_kind"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["card", "kind"], name="attempts_of_a_card"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["worker", "started_at"], name="attempts_of_a_worker"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("failure", ""), _negated=True), fields=["failure"], name="attempts_of_a_failure"
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["mission", "usd"], name="spend_of_a_mission"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["day", "experiment", "mission", "route", "usd"], name="spend_of_a_day"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("outcome", "merged")),
                fields=["outcome", "day", "experiment", "mission", "route", "best_so_far"],
                name="gain_of_a_day",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("experiment", "number"), name="one_attempt_per_number"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("mission", "number"), name="one_attempt_per_missions_number"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_open", True)), fields=("card", "lane"), name="no_lane_runs_twice"
            ),
        ),
    ]
