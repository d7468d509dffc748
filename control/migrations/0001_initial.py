import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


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
            name="Experiment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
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
                ("base_commit", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                ("waiting_until", models.DateTimeField(help_text="When the provider is tried again.", null=True)),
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
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField(unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["path"],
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
                        on_delete=django.db.models.deletion.CASCADE, related_name="fan_ins", to="control.experiment"
                    ),
                ),
            ],
            options={
                "verbose_name": "fan-in",
                "ordering": ["id"],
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
                (
                    "experiment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="attempts", to="control.experiment"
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
            ],
            options={
                "ordering": ["experiment_id", "number"],
            },
        ),
        migrations.AddField(
            model_name="experiment",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="experiments", to="control.project"
            ),
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("api", "API token"), ("sign_in", "Sign-in link")], max_length=16)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
        migrations.AddConstraint(
            model_name="fanin",
            constraint=models.UniqueConstraint(fields=("experiment", "number"), name="one_fan_in_per_round"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("experiment", "number"), name="one_attempt_per_number"),
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.UniqueConstraint(fields=("project", "flavor", "name"), name="one_row_per_folder"),
        ),
    ]
