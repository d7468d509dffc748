"""The Check button, with its real process."""

import os
import re
import signal
from uuid import uuid4

import pytest

from control.models import Experiment, Mission
from control.services import accounts, projects
from runs.check.folder import CheckFolder
from runs.files.remove import remove
from tests.support.lab import is_alive, wait_for
from tests.support.missions import definition

HANGS = "echo $$ > $OUT/gate; echo begun; sleep 300"


class Panel:
    """What a page does with a check."""

    def __init__(self, client, address, **fields):
        self.client = client
        self.text = client.post(address, fields).text
        found = re.search(r'hx-post="(/checks/[-\w]+/)"', self.text)
        self.address = found and found[1]

    def until(self, words):
        def shown():
            if 'data-state="running"' in self.text:
                self.text = self.client.post(self.address).text
            else:
                assert words in self.text
            return words in self.text

        wait_for(shown)


@pytest.fixture
def check(bridge, client):
    client.force_login(bridge.owner)
    return lambda address, **fields: Panel(client, address, project=bridge.project.pk, **fields)


def process_of_the_check():
    (folder,) = CheckFolder.all()
    return folder, int(folder.lock.read_text())


@pytest.mark.slow
def test_a_new_experiment_is_checked_over_its_proposal_and_nothing_is_left(lab, check):
    proposal = 'setup = "echo installed"\ngate = "echo \'<b>\'; grep -x 100 value.txt"\n'
    refs = lab.git("for-each-ref")

    panel = check("/experiments/new/check/", scorer="bash score.sh", agent="true", project_file=proposal)
    panel.until("Ready to start")

    assert "The baseline scores 100" in panel.text
    assert "<pre>installed</pre>" in panel.text
    assert "<pre>&lt;b&gt;\n100</pre>" in panel.text
    assert not (lab.repo / ".pawl").exists()
    assert lab.git("for-each-ref") == refs
    assert CheckFolder.all() == []
    assert not Experiment.objects.exists()


@pytest.mark.slow
def test_a_pasted_missions_gate_that_cannot_run_fails_the_check(lab, check):
    panel = check("/missions/new/check/?toml", toml=definition(gate=".venv/bin/pytest", canary=True))
    panel.until("The check failed")

    assert ".venv/bin/pytest: No such file" in panel.text
    assert not Mission.objects.exists()
    assert list(lab.home.glob("missions/*")) == []


@pytest.mark.slow
def test_a_proposals_spare_role_fails_a_check_no_more_than_it_does_a_start(check):
    roles = "".join(f'[roles.{name}]\ncommand = "cat {{prompt_file}}"\n' for name in ("worker", "docs"))
    panel = check("/missions/new/check/", goal="Add CSV.", project_file=f'gate = "true"\n{roles}')
    panel.until("Ready to start")
    assert "no card uses" not in panel.text


@pytest.mark.slow
def test_an_existing_experiment_is_checked_and_stays_new(lab, bridge, check):
    lab.experiment(objective={"command": "echo nothing"})
    experiment = projects.register(str(lab.repo), by=bridge.owner).experiments.get()
    files = sorted(lab.folder.iterdir())

    panel = check(f"/experiments/{experiment.pk}/check/")
    panel.until("The check failed")

    assert "is not a number" in panel.text
    assert sorted(lab.folder.iterdir()) == files


@pytest.mark.slow
@pytest.mark.parametrize("how", ["stop", "check again", "leave the page"])
def test_a_check_that_is_no_longer_wanted_ends_its_command(lab, check, client, how):
    panel = check("/missions/new/check/", gate=HANGS, worker_command="true")
    panel.until("begun")
    folder, process = process_of_the_check()

    if how == "leave the page":
        os.utime(folder.request, (0, 0))
    else:
        if how == "stop":
            client.post(f"{panel.address}stop/")
        else:
            check("/missions/new/check/", running_check=folder.path.name, usd="much")
        panel.until("The check was stopped")

    wait_for(lambda: not is_alive(process))
    assert not is_alive(int(lab.noted("gate")))
    assert CheckFolder.all() == []


@pytest.mark.slow
def test_a_check_whose_process_is_killed_says_so(check):
    panel = check("/missions/new/check/", gate=HANGS, worker_command="true")
    panel.until("begun")

    os.kill(process_of_the_check()[1], signal.SIGKILL)

    panel.until("died before it had a verdict")
    assert CheckFolder.all() == []


def test_a_folder_that_the_page_is_removing_is_left_to_it(tmp_path, monkeypatch):
    folder = CheckFolder(tmp_path / "check")
    folder.logs.mkdir(parents=True)
    folder.request.touch()
    left_by_the_process = []

    def remove_while_the_process_wakes(path):
        folder.discard()
        left_by_the_process.append(folder.logs.exists())
        remove(path)

    monkeypatch.setattr("runs.check.folder.remove", remove_while_the_process_wakes)
    folder.discard()

    assert left_by_the_process == [True]
    assert not folder.path.exists()


def test_a_wrong_field_is_named_and_starts_no_process(check):
    panel = check("/experiments/new/check/", scorer="true", agent="true", budget="soon")

    assert "time per attempt: &#x27;soon&#x27; is not a duration" in panel.text
    assert CheckFolder.all() == []


def test_a_viewer_can_neither_start_read_nor_stop_a_check(lab, bridge, client):
    lab.experiment()
    experiment = projects.register(str(lab.repo), by=bridge.owner).experiments.get()
    fields = {"project": bridge.project.pk, "scorer": "true", "agent": "true", "worker_command": "true"}
    client.force_login(accounts.add_user("someone", "viewer"))

    for page in ("missions/new", "experiments/new", f"experiments/{experiment.pk}"):
        assert client.post(f"/{page}/check/", fields).status_code == 403
    for action in ("", "stop/"):
        assert client.post(f"/checks/{uuid4()}/{action}").status_code == 403
    assert CheckFolder.all() == []
