"""What the pages show of a finished run."""

import json
from datetime import timedelta

import pytest
from django.contrib import admin
from django.urls import reverse
from django.utils import timezone

from control.models import Token
from control.notifications import outbox
from control.services import accounts, notifications, retention, team
from control.web.steps import steps_of

TABS = ["diff", "output", "checks", "prompt", "files"]


def pages_of(experiment):
    base = experiment.get_absolute_url()
    attempts = list(experiment.attempts.all())
    tabs = [f"{attempt.get_absolute_url()}?tab={tab}" for attempt in attempts for tab in TABS]
    return ["/", base, f"{base}attempts/", *tabs, *(f"/admin/control/attempt/{a.pk}/change/" for a in attempts)]


def test_what_agents_and_people_write_stays_text(lab, client, register):
    markup = "<img src=x hx-post=/sign-out/>"
    agent = f"echo '{markup}'; echo '{markup}' | tee value.txt code.py '<img src=x>.txt' >&2"
    lab.experiment(agent, experiment={"description": markup})
    lab.pawl("tell", "x", markup)
    lab.run()
    pages = [client.get(url).text for url in pages_of(register())]
    assert not any("<img src=x" in page for page in pages)
    assert all("&lt;img src=x" in page for page in pages)


def test_binary_broken_and_huge_output_gives_small_valid_pages(lab, client, register):
    agent = r"""
        printf '\0\1' > blob.bin; printf 'caf\351\r\n\f' > $'latin "\351".txt'
        seq 500000 > long.txt; echo 'x = 1' > é.py
        head -c 200000 /dev/zero | tr '\0' x | tee wide.txt; head -c 30M /dev/urandom; echo nan > value.txt; rm score.sh
    """
    lab.experiment(agent, objective={"fail_mode": "worst"}, boundaries={"allow_paths": ["*"]})
    lab.run()
    experiment = register()
    for url in pages_of(experiment):
        reply = client.get(url)
        assert (reply.status_code, b"\0" in reply.content, len(reply.content) < 400_000) == (200, False, True), url
    diff = client.get(experiment.attempts.get().get_absolute_url()).text
    for words in (
        "new binary file",
        "too large to show",
        "latin &quot;\ufffd&quot;.txt",
        "é.py",
        '<span class="mi">1</span>',
    ):
        assert words in diff
    chart = json.loads(client.get(f"{experiment.get_absolute_url()}chart.json").text, parse_constant=pytest.fail)
    assert [(point["outcome"], point["score"]) for point in chart["points"]] == [("discarded", None)]


def test_the_scorers_complaint_reaches_the_pages(lab, client, register):
    lab.commit({"score.sh": "grep -q 99 value.txt && echo 'wrong answer' && exit 1; cat value.txt\n"})
    lab.experiment()
    lab.run()
    experiment = register()
    for page in (experiment, experiment.attempts.get()):
        assert "wrong answer" in client.get(page.get_absolute_url()).text


def test_an_artifact_is_a_download_from_its_own_folder_only(lab, client, register):
    lab.experiment()
    lab.run()
    (lab.folder / "iter-0001/link").symlink_to(lab.repo / "value.txt")
    files = f"/api/v1/attempts/{register().attempts.get().pk}/files"
    reply = client.get(f"{files}/changes.diff")
    assert reply["Content-Disposition"].startswith("attachment")
    assert b"+99" in reply.getvalue()
    assert [client.get(f"{files}/{name}").status_code for name in ("link", "..", "..%2Fstate.json")] == [404] * 3


def test_every_admin_page_opens_and_mirrored_rows_are_read_only(lab, client, owner, register):
    lab.experiment()
    lab.run()
    attempt = register().attempts.get()
    accounts.add_token(owner.username)
    team.invite("viewer", "", by=owner)
    notifications.add_destination("chat", "json://127.0.0.1", ["ended"], by=owner)
    outbox.announce("a", "ended", "a", "", "/")
    retention.set_policy(1, 1, 1, by=owner)
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert client.get(reverse(f"{name}_changelist"), {"q": "x"}).status_code == 200
        for row in model.objects.all()[:1]:  # a mission's rows are opened where there is a mission
            assert client.get(reverse(f"{name}_change", args=[row.pk])).status_code == 200
    url = f"/admin/control/attempt/{attempt.pk}/change/"
    assert "InvokeAgent" in client.get(url).text
    assert client.post(url, {"notes": "edited"}).status_code == 403


def test_a_link_expires(client, owner):
    path = accounts.sign_in_path(owner)
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(path).status_code == 403


def test_a_large_file_is_folded_until_it_is_asked_for_and_comments_become_guidance(lab, client, register):
    lab.experiment("seq -f 'x = %g' 700 > big.py; echo 99 > value.txt")
    lab.run()
    attempt = register().attempts.get()
    url, comment = attempt.get_absolute_url(), {"path": "big.py", "line": 650, "text": "Not so many"}
    assert client.post(f"{url}review/", {"comments": json.dumps([comment])}).status_code == 200
    assert lab.lines("guidance.jsonl")[0]["text"].endswith("(its change was kept):\n\nbig.py, line 650:\nNot so many")
    page, unfolded = client.get(url).text, client.get(f"{url}diff/?file=0").text
    assert (page.count('class="add"'), "+700" in page, f'hx-get="{url}diff/?file=0"' in page) == (1, True, True)
    assert unfolded.count('class="add"') == 700
    assert unfolded.index("<td>650</td>") < unfolded.index("Not so many") < unfolded.index("<td>651</td>")


def test_a_step_that_a_holdout_repeats_is_done(lab, register):
    lab.experiment(holdout={"command": "echo 1"})
    lab.run()
    assert {row.state for row in steps_of(register().attempts.get())} == {"done"}
