"""Changing an experiment's files from the page and the API."""

import json
import re

from control.fleet.artifact_upload import FolderUploader
from control.models import AuditEntry, Experiment

JSON = "application/json"


def test_a_bad_config_is_refused_beside_its_field_and_nobodys_edit_is_lost(lab, client, register):
    lab.experiment()
    experiment, config, program = register(), lab.folder / "config.toml", lab.folder / "program.md"
    page, api = f"{experiment.get_absolute_url()}edit/", f"/api/v1/experiments/{experiment.pk}/files"
    was = client.get(api).json()

    typed = was | {"config": was["config"].replace("direction", "directon"), "program": "Mine.\r\nAll of it."}
    refused = client.post(page, typed)
    assert re.search(r'id="id_config_error".*Did you mean &#x27;direction', refused.text)
    assert (refused.status_code, "Mine." in refused.text, client.get(api).json()) == (422, True, was)
    assert "directon" in client.patch(api, typed, JSON).json()["detail"]

    program.write_text("Theirs.\n")
    typed["config"] = was["config"].replace('"min"', '"max"').replace("\n", "\r\n")
    assert client.patch(api, typed, JSON).status_code == 409
    clash = client.post(page, typed)
    assert ("Mine." in clash.text, "Theirs." in clash.text, config.read_text()) == (True, True, was["config"])
    assert client.post(page, typed | {"version": re.search(r'name="version" value="(\w+)', clash.text)[1]}).url
    experiment.refresh_from_db()
    assert (experiment.direction, program.read_bytes()) == ("max", b"Mine.\nAll of it.\n")
    assert AuditEntry.objects.get(action="experiment.edited").detail == "program.md, config.toml"


def test_withdrawn_guidance_leaves_the_prompt_and_every_other_line_stays(lab, client, register):
    lab.experiment()
    by_hand = b'\xef\xbb\xbf{"text": "By hand"}\r\n{"text": "caf\xe9\n'
    (lab.folder / "guidance.jsonl").write_bytes(
        by_hand + b'{"text": "Old \\u0000", "ts": "2026-01-01T01:00:00.123456789+01:00"}'
    )
    experiment = register()
    api = f"/api/v1/experiments/{experiment.pk}/guidance"
    client.post(api, {"text": "Wrong idea"}, JSON)
    _, old, wrong = (entry["key"] for entry in client.get(api).json()["items"])
    assert client.post(f"{experiment.get_absolute_url()}withdraw/", {"key": old}).status_code == 200
    assert [client.delete(f"{api}/{wrong}").status_code for _ in range(2)] == [204, 409]
    assert (lab.folder / "guidance.jsonl").read_bytes() == by_hand
    assert AuditEntry.objects.filter(action="guidance.withdrawn").first().detail == "Wrong idea"
    lab.run()
    assert [words in lab.artifact(1, "prompt.md") for words in ("By hand", "Wrong idea")] == [True, False]


def test_edits_and_withdrawals_go_to_the_worker_that_has_the_run(lab, client, register, monkeypatch):
    monkeypatch.setattr("control.fleet.jobs.send", lambda *args, **keys: None)  # the queue needs PostgreSQL
    lab.experiment()
    (lab.folder / "guidance.jsonl").write_text('{"text": "First"}\n{"text": "Second"}\n')
    experiment = register()
    Experiment.objects.update(remote="elsewhere", worker="far")
    FolderUploader(lab.folder, experiment.mirror).send()
    api = f"/api/v1/experiments/{experiment.pk}"
    keys = [entry["key"] for entry in client.get(f"{api}/guidance").json()["items"]]
    assert [client.delete(f"{api}/guidance/{key}").status_code for key in keys] == [204, 409]
    client.patch(f"{api}/files", {"program": "Anew."}, JSON)
    guidance, program = (command.arguments["files"] for command in experiment.commands.all())
    assert (json.loads(guidance["guidance.jsonl"])["text"], program) == ("Second", {"program.md": "Anew.\n"})
