from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("control", "0007_item_failures"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="attempt",
            name="attempt_outcome_is_known",
        ),
        migrations.RemoveConstraint(
            model_name="question",
            name="question_kind_is_known",
        ),
        migrations.AddField(
            model_name="mission",
            name="warnings",
            field=models.JSONField(
                blank=True, default=list, help_text="What its canary and its attempts have warned of."
            ),
        ),
        migrations.AlterField(
            model_name="attempt",
            name="outcome",
            field=models.CharField(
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
                    ("bad_checks", "bad_checks"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="question",
            name="kind",
            field=models.CharField(
                choices=[
                    ("exhausted", "Exhausted"),
                    ("blocked", "Blocked"),
                    ("nothing_to_do", "Nothing To Do"),
                    ("base_red", "Base Red"),
                    ("stopped", "Stopped"),
                    ("machine", "Machine"),
                    ("unclear", "Unclear"),
                    ("impossible", "Impossible"),
                    ("choose", "Choose"),
                    ("guardrails", "Guardrails"),
                    ("landing", "Landing"),
                    ("route", "Route"),
                    ("budget", "Budget"),
                    ("unmetered", "Unmetered"),
                    ("checks", "Checks"),
                ],
                max_length=32,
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
                            "bad_checks",
                        ],
                    ),
                    _connector="OR",
                ),
                name="attempt_outcome_is_known",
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
                            "checks",
                        ],
                    )
                ),
                name="question_kind_is_known",
            ),
        ),
    ]
