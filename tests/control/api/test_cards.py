"""Deciding on cards through the API."""

from tests.support.missions import WRITE, says

JSON = "application/json"


def test_follow_ups_are_edited_moved_approved_and_rejected(bridge, client):
    client.force_login(bridge.owner)
    assert bridge.run(f"{WRITE}; {says(result='phase_complete', follow_ups=list('WXYZ'))}") == "waiting"
    w, x, y, z = (f"/api/v1/cards/{card.pk}" for card in bridge.mission.cards.filter(state="proposed"))

    def post(path, body=""):
        return client.post(path, body, JSON).json()

    assert "Did you mean 'title'" in post(f"{w}/approve", {"titel": "Other"})["detail"]
    assert client.get(w).json()["state"] == "proposed"
    approved = post(f"{w}/approve", {"title": "Other", "brief": "Do less."})
    assert (approved["title"], approved["brief"], approved["decided_by"]) == ("Other", "Do less.", "owner")
    assert client.patch(x, {"brief": "Do more."}, JSON).json()["state"] == "proposed"
    approved = post(f"{x}/approve")
    assert (approved["title"], approved["brief"], approved["decided_by"]) == ("X", "Do more.", "owner")
    assert post(f"{y}/reject", {"reason": "Not now."})["reason"] == "Not now."
    post(f"{z}/move", {"position": 0})
    assert post(f"{z}/reject")["state"] == "rejected"
    assert [card.title for card in bridge.mission.cards.all()] == ["Z", "Card a", "Other", "X", "Y"]
