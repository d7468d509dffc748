"""Spend leaves out the attempts that ran no agent."""

from django.utils import timezone

from control.models import Mission, Project
from control.services import spending


def test_landings_and_combinations_are_no_unknown_spending(client, owner):
    mission = Mission.objects.create(project=Project.objects.create(path="/a"), title="M")
    card = mission.cards.create(key="a", state="done", commit="f" * 40)
    by_an_agent = {"kind": "work", "role": "worker", "route": "cheap"}
    attempts = [{**by_an_agent, "usd": 2}, by_an_agent, {"kind": "work"}, {"kind": "land"}]
    now = timezone.now()
    for number, columns in enumerate(attempts, 1):
        card.attempts.create(mission=mission, number=number, started_at=now, day=now.date(), **columns)

    report = spending.report(spending.SpendQuery(), now.date())

    assert [(row.name, row.attempts, row.kept) for row in report.routes] == [("cheap", 2, 1)]
    assert "1 of 2 attempts reported a cost" in client.get("/spend/").text
