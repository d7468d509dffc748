"""Check constraints. They stand apart, since PostgreSQL may refuse to alter a table that a transaction has written."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("control", "0005_fill_typed_state")]

    operations = [
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("card__isnull", True), ("experiment__isnull", False), ("mission__isnull", True)),
                    models.Q(("experiment__isnull", True), ("mission__isnull", False)),
                    _connector="OR",
                ),
                name="attempt_has_one_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.CheckConstraint(
                condition=models.Q(("halt", ""), ("halt__in", ["person", "budget", "hold"]), _connector="OR"),
                name="attempt_halt_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("outcome", ""),
                    (
                        "outcome__in",
                        [
                            "merged",
                            "discarded",
                            "denied",
                            "noop",
                            "invalid",
                            "killed",
                            "complete",
                            "partial",
                            "failed",
                            "blocked",
                            "nothing_to_do",
                            "gate_red",
                            "base_red",
                            "conflict",
                            "retry",
                            "impossible",
                            "unclear",
                            "crashed",
                            "provider",
                            "lost",
                            "stopped",
                        ],
                    ),
                    _connector="OR",
                ),
                name="attempt_outcome_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="command",
            constraint=models.CheckConstraint(
                condition=models.Q(("action__in", ["start", "pause", "unpause", "stop", "tell", "verify", "write"])),
                name="command_action_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["new", "queued", "running", "paused", "finished", "stopped", "crashed", "failed"])
                ),
                name="experiment_status_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.CheckConstraint(
                condition=models.Q(("request", ""), ("request__in", ["pause", "stop", "stop_now"]), _connector="OR"),
                name="experiment_request_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.CheckConstraint(
                condition=models.Q(("delivery_state__in", ["untried", "failed", "pushed", "complete"])),
                name="experiment_delivery_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="fanin",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("card__isnull", True), ("experiment__isnull", False), ("mission__isnull", True)),
                    models.Q(("experiment__isnull", True), ("mission__isnull", False)),
                    _connector="OR",
                ),
                name="fan_in_has_one_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["planning", "active", "waiting", "paused", "completed", "failed", "cancelled"])
                ),
                name="mission_status_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("pause_cause", ""), ("pause_cause__in", ["person", "exhausted", "error"]), _connector="OR"
                ),
                name="mission_pause_cause_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.CheckConstraint(
                condition=models.Q(("plan_state__in", ["wanted", "proposed", "approved"])),
                name="mission_plan_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.CheckConstraint(
                condition=models.Q(("delivery_state__in", ["untried", "failed", "pushed", "complete"])),
                name="mission_delivery_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.CheckConstraint(
                condition=models.Q(("pause_cause", ""), ("status", "paused"), _connector="OR"),
                name="only_a_paused_mission_has_a_cause",
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "kind__in",
                        [
                            "exhausted",
                            "blocked",
                            "nothing_to_do",
                            "base_red",
                            "stopped",
                            "machine",
                            "unclear",
                            "impossible",
                            "choose",
                            "guardrails",
                            "landing",
                            "route",
                            "budget",
                            "unmetered",
                        ],
                    )
                ),
                name="question_kind_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.CheckConstraint(
                condition=models.Q(("commit", ""), ("kind", "landing"), _connector="OR"),
                name="only_a_landing_names_a_commit",
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.CheckConstraint(
                condition=models.Q(models.Q(("role", ""), ("route", "")), ("kind", "route"), _connector="OR"),
                name="only_an_outage_names_a_role_or_route",
            ),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "state__in",
                        [
                            "proposed",
                            "waiting",
                            "ready",
                            "working",
                            "review",
                            "landing",
                            "done",
                            "blocked",
                            "failed",
                            "rejected",
                            "cancelled",
                        ],
                    )
                ),
                name="card_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("stage", ""),
                    ("stage__in", ["plan", "work", "choose", "combine", "review", "approve", "land"]),
                    _connector="OR",
                ),
                name="card_stage_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.CheckConstraint(
                condition=models.Q(("origin__in", ["person", "plan", "follow_up"])), name="card_origin_is_known"
            ),
        ),
        migrations.AddConstraint(
            model_name="taskcard",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("progress", ""), ("stage", "")),
                    models.Q(models.Q(("stage", ""), _negated=True), models.Q(("progress", ""), _negated=True)),
                    _connector="OR",
                ),
                name="a_started_card_has_a_stage",
            ),
        ),
        migrations.AddConstraint(
            model_name="worker",
            constraint=models.CheckConstraint(
                condition=models.Q(("mode__in", ["open", "hold", "drain"])), name="worker_mode_is_known"
            ),
        ),
    ]
