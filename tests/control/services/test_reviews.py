"""A person's comments reach the agent, and an approval holds for the change that was shown."""

import json

import pytest

from control.models import AuditEntry
from tests.support.missions import DONE, WRITE, first, until

COMMENT = {"path": "a.txt", "line": 1, "quote": "1", "text": "Say <b>two</b>"}
JSON = "application/json"


@pytest.mark.slow
def test_an_approval_is_of_one_commit_and_comments_become_a_rework_and_then_a_new_card(bridge, client):
    client.force_login(bridge.owner)
    assert bridge.run(f'echo x >> "$PAWL_CARD-$PAWL_ATTEMPT.log"; {WRITE}', approval={"landing": True}) == "waiting"
    card, shown = bridge.card(), bridge.question().subject
    api = f"/api/v1/cards/{card.pk}"
    assert client.get(api).json()["change"] == shown
    ticked = client.post("/inbox/approve/", {"item": f"question-{bridge.question().pk}"})
    assert (ticked.status_code, "Review it there" in ticked.text) == (409, True)
    assert (
        client.post(f"{api}/review", {"commit": shown}, JSON).json()["detail"].startswith("text: The review is empty")
    )
    form = {"commit": shown, "verdict": "rework", "comments": json.dumps([COMMENT])}
    assert client.post(f"/cards/{card.pk}/review/", form | {"comments": "[{"}).status_code == 409
    assert client.post(f"/cards/{card.pk}/review/", form).status_code == 200
    assert "Say &lt;b&gt;two" in client.get(bridge.attempt(1).get_absolute_url()).text

    assert bridge.settle() == "waiting"
    assert "a.txt, line 1:\n> 1\nSay <b>two</b>" in bridge.file(2)
    assert client.post(f"{api}/review", {"commit": shown, "approve": True}, JSON).status_code == 409
    assert client.get(f"{api}/diff", {"commit": shown}).status_code == 409
    shown, read = bridge.question().subject, client.get(f"{api}/diff").getvalue().decode()
    assert client.post(f"{api}/review", {"commit": shown, "approve": True}, JSON).status_code == 201
    assert bridge.settle() == "completed"
    assert bridge.lab.git("diff-tree", "-p", "main", bridge.mission.branch) == read.strip()
    assert client.get(f"/cards/{card.pk}/change/").url == bridge.attempt(3).get_absolute_url()

    made = client.post(f"/api/v1/attempts/{bridge.attempt(3).pk}/review", {"comments": [COMMENT]}, JSON).json()
    assert COMMENT["text"] in bridge.mission.cards.get(pk=made["new_card_id"]).spec.brief
    said = client.get("/api/v1/reviews", {"card": card.pk}).json()["items"]
    assert [(each["author"], each["effect"]) for each in said] == [
        ("owner", effect) for effect in ("rework", "approval", "new_card")
    ]
    bridge.settle()


@pytest.mark.slow
def test_comments_on_a_card_under_review_stop_the_auditor_and_reach_the_worker(bridge, client):
    client.force_login(bridge.owner)
    auditor = first(f"touch $OUT/reading; {until('never')}", """echo '{"verdict": "DONE"}' > $PAWL_RESULT_FILE""")
    bridge.submit(f"{WRITE}; {DONE}", auditor=auditor)
    bridge.until((bridge.lab.out / "reading").exists)
    reply = client.post(f"/api/v1/attempts/{bridge.attempt(1).pk}/review", {"comments": [COMMENT]}, JSON)
    assert (reply.json()["effect"], bridge.settle()) == ("rework", "completed")
    assert bridge.ends()[:4] == ["work complete", "review stopped", "work complete", "review complete"]
    assert (COMMENT["text"] in bridge.file(3), bridge.charged()) == (True, 0)
    assert AuditEntry.objects.get(action="card.reviewed").actor == "owner"
