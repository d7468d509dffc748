"""Work that a person's own agent or script proposes."""

import pytest
from django.utils import timezone

from control.models import Mission, Notice, Suggestion


@pytest.fixture
def propose(lab, bridge, api):
    lab.commit({".pawl/project.toml": '[roles.worker]\ncommand = "true"\nstdin = "prompt"\n'})
    body = {"project_id": bridge.project.pk, "title": "Tidy"}
    return lambda code=200, **keys: api("POST suggestions", body | keys, code=code)


def test_a_proposal_starts_nothing_until_it_is_approved(propose, api):
    proposal = propose(brief="The <b>imports</b>.")
    assert not Mission.objects.exists()
    api(f"POST suggestions/{proposal['id']}/approve")
    assert Mission.objects.get().cards.get().spec.brief == "The <b>imports</b>."


def test_the_same_words_again_give_the_same_proposal_with_its_fate(propose, api):
    first = propose()
    api(f"POST suggestions/{first['id']}/reject", {"reason": "Not now."})
    assert propose(title=" Tidy ")["reason"] == "Not now."
    assert Suggestion.objects.count() == 1


def test_a_heap_of_proposals_is_announced_once(propose, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    for number in range(3):
        propose(title=f"Tidy {number}")
    assert Notice.objects.count() == 1


@pytest.mark.parametrize("keys", [{"title": " \u200b"}, {"title": "x" * 301}, {"project_id": 10**9}, {"gate": "true"}])
def test_a_bad_proposal_is_refused(propose, keys):
    propose(422, **keys)
    assert not Suggestion.objects.exists()
