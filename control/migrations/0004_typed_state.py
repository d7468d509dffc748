"""Columns for the state that was read out of texts and JSON. The next migration fills them."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("control", "0003_mission_events")]

    operations = [
        migrations.AddField(
            model_name="experiment",
            name="delivery_state",
            field=models.CharField(
                choices=[("untried", "Untried"), ("failed", "Failed"), ("pushed", "Pushed"), ("complete", "Complete")],
                default="untried",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="wants_pull_request",
            field=models.BooleanField(default=False, help_text="It is delivered unasked when it ends well."),
        ),
        migrations.AddField(
            model_name="mission",
            name="delivery_state",
            field=models.CharField(
                choices=[("untried", "Untried"), ("failed", "Failed"), ("pushed", "Pushed"), ("complete", "Complete")],
                default="untried",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="pause_cause",
            field=models.CharField(
                blank=True,
                choices=[("person", "Person"), ("exhausted", "Exhausted"), ("error", "Error")],
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="plan_state",
            field=models.CharField(
                choices=[("wanted", "Wanted"), ("proposed", "Proposed"), ("approved", "Approved")],
                default="approved",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="mission",
            name="wants_pull_request",
            field=models.BooleanField(default=False, help_text="It is delivered unasked when it ends well."),
        ),
        migrations.AddField(
            model_name="mission",
            name="was_cancelled",
            field=models.BooleanField(default=False, help_text="As a whole, and so for good."),
        ),
        migrations.AddField(
            model_name="question",
            name="commit",
            field=models.TextField(blank=True, help_text="The one that is to land."),
        ),
        migrations.AddField(
            model_name="question",
            name="lane",
            field=models.CharField(blank=True, help_text="The one that fell short.", max_length=100),
        ),
        migrations.AddField(
            model_name="question",
            name="role",
            field=models.CharField(blank=True, help_text="The one whose own agent is switched off.", max_length=80),
        ),
        migrations.AddField(
            model_name="question",
            name="route",
            field=models.CharField(blank=True, help_text="The one that is switched off.", max_length=80),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="search_text",
            field=models.TextField(blank=True, help_text="The words of `written`, without its keys and defaults."),
        ),
        migrations.AddField(
            model_name="taskcard",
            name="stage",
            field=models.CharField(
                blank=True,
                choices=[
                    ("plan", "Plan"),
                    ("work", "Work"),
                    ("choose", "Choose"),
                    ("combine", "Combine"),
                    ("review", "Review"),
                    ("approve", "Approve"),
                    ("land", "Land"),
                ],
                help_text="Empty until it has started.",
                max_length=16,
            ),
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
                    ("write", "Write"),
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
                ],
                max_length=32,
            ),
        ),
    ]
