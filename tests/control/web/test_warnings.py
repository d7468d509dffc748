"""Where the pages show what is doubtful about a run's checks, and what the run has inherited."""

import pytest
from django.utils import timezone

from control.models import Mission
from control.services import missions


@pytest.mark.slow
def test_a_warning_is_shown_once_and_outlasts_later_notes(lab, client, register):
    lab.experiment(canary=True, gate={"command": "bash score.sh | tail"})
    lab.run()
    experiment = register()
    said = [("warning", "An early doubt."), *(("note", f"Note {number}.") for number in range(9))]
    for seq, (kind, message) in enumerate(said, start=1000):
        experiment.events.create(seq=seq, ts=timezone.now(), kind=kind, message=message)

    page = client.get(experiment.get_absolute_url()).text

    assert page.count("hidden by the pipe") == 1
    assert "An early doubt." in page
    assert "Note 8." in page
    assert "Note 0." not in page


def test_whoever_reviews_a_change_is_warned_of_its_gate(bridge, client):
    client.force_login(bridge.owner)
    bridge.submit()
    Mission.objects.update(warnings=["The gate <b>noticed</b> nothing."])

    page = client.get(f"/cards/{bridge.card().pk}/change/").text

    assert "The gate &lt;b&gt;noticed&lt;/b&gt; nothing." in page


def test_a_missions_definition_names_an_inherited_agent_but_not_its_environment(lab, bridge, client):
    client.force_login(bridge.owner)
    lab.commit({".pawl/project.toml": "[roles.worker]\ncommand = 'bash work.sh <{prompt_file}'\nenv.KEY = 'hush'\n"})
    mission = missions.submit(bridge.project, "goal = 'Add CSV.'", by=bridge.owner)

    page = client.get(f"/missions/{mission.pk}/definition/").text

    assert "bash work.sh &lt;{prompt_file}" in page
    assert "hush" not in page
