import pytest


@pytest.fixture
def api(bridge, client):
    """Asks as the owner, checks the status, and returns the answer's JSON."""
    client.force_login(bridge.owner)

    def ask(request, body="", *, code=200):
        method, route = request.split()
        reply = getattr(client, method.lower())(f"/api/v1/{route}", body, content_type="application/json")
        assert reply.status_code == code, reply.text
        return reply.content and reply.json()

    return ask
