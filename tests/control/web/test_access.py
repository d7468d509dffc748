"""Who gets in, on a real server."""

import re

import httpx
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect


@pytest.fixture
def server(lab, serve):
    lab.env["PAWL_ORIGINS"] = "https://Pawl.example.com:443/"
    lab.experiment()
    lab.run()
    return serve()


@pytest.fixture
def visitor(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        yield client


def opens(server, path="/ws/experiments/1/", origin=None, **headers):
    try:
        with connect(
            f"ws://127.0.0.1:{server.port}{path}", origin=origin, additional_headers=headers, proxy=None
        ) as ws:
            return "hx-swap-oob" in ws.recv(10)
    except InvalidStatus:
        return False


def test_a_link_signs_in_once_and_nothing_but_healthz_is_open_before(server, visitor):
    assert visitor.get("/healthz").status_code == 200
    pages = ["/", "/experiments/1/", "/experiments/1/chart.json", "/attempts/1/", "/experiments/new/", "/admin/"]
    routes = ["/api/v1/experiments", "/api/v1/docs", "/api/v1/openapi.json", "/api/v1/attempts/1/files/prompt.md"]
    for path in pages:
        assert visitor.get(path, follow_redirects=True).url.path == "/sign-in/"
    for path in routes:
        assert visitor.get(path).status_code == 401
    assert visitor.post("/api/v1/experiments/1/start").status_code == 401
    link_as_token = server.link.split("/")[-2]
    assert visitor.get(routes[0], headers={"Authorization": f"Bearer {link_as_token}"}).status_code == 401
    assert visitor.get(f"/sign-in/{server.token}/").status_code == 403
    assert not opens(server, origin=server.url)
    assert not opens(server, Authorization="Bearer wrong")

    assert visitor.get(server.link + "?next=//elsewhere.example/").headers["location"] == "/"
    assert [visitor.get(path).status_code for path in pages + routes] == [200] * 10
    assert [server.http.get(path).status_code for path in pages + routes] == [200] * 10
    visitor.cookies.clear()
    assert visitor.get(server.link).status_code == 403
    assert server.token.encode() not in b"".join(path.read_bytes() for path in server.lab.home.glob("pawl.sqlite3*"))


def test_another_host_site_or_port_is_refused(server, visitor):
    visitor.get(server.link)
    csrf = re.search(r'"X-CSRFToken": "(\w+)"', visitor.get("/").text)[1]
    cookie = "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())
    for host, status in {"evil.example": 400, "127.0.0.1:1": 400, "pawl.example.com": 200}.items():
        assert server.http.get("/", headers={"Host": host}).status_code == status
    behind_tls, plain = server.http.get("/", headers={"Host": "pawl.example.com"}), server.http.get("/")
    assert ["Secure" in reply.headers["set-cookie"] for reply in (behind_tls, plain)] == [True, False]
    assert ["strict-transport-security" in reply.headers for reply in (behind_tls, plain)] == [True, False]
    for path, body in (
        ("/experiments/1/guidance/", {"data": {"text": "a"}}),
        ("/api/v1/experiments/1/guidance", {"json": {"text": "a"}}),
    ):
        assert visitor.post(path, **body).status_code == 403
        for origin, status in {"http://127.0.0.1:1": 403, "null": 403, server.url: 200}.items():
            assert visitor.post(path, headers={"X-CSRFToken": csrf, "Origin": origin}, **body).status_code == status
    assert len(server.lab.lines("guidance.jsonl")) == 2
    origins = [server.url, "https://pawl.example.com", "http://127.0.0.1:1", "https://evil.example", None]
    assert [opens(server, origin=origin, Cookie=cookie) for origin in origins] == [True, True, False, False, False]
    for path in ("/ws/experiments/99/", "/ws/nothing/"):
        assert not opens(server, path, origin=server.url, Cookie=cookie)


@pytest.mark.slow
def test_a_viewer_can_only_watch_and_an_open_socket_is_lost_with_its_token_or_session(lab, server, visitor):
    del lab.env["PAWL_ORIGINS"]  # only the server's shell has it
    link, public = lab.pawl("user", "add", "vera", "--role", "viewer").stdout.split()
    assert public == link.replace(server.url, "https://pawl.example.com")
    assert visitor.get(link, follow_redirects=True).status_code == 200
    visitor.headers["Authorization"] = "Bearer " + lab.pawl("token", "add", "vera").stdout.strip()
    assert opens(server, Authorization=visitor.headers["Authorization"])
    for action in ("start", "pause", "resume", "stop", "guidance"):
        assert visitor.post(f"/api/v1/experiments/1/{action}").status_code == 403
        assert visitor.post(f"/experiments/1/{action}/", data={"text": "a"}).status_code == 403
    for path in ("/api/v1/projects", "/api/v1/experiments", "/projects/new/", "/experiments/new/"):
        assert visitor.post(path).status_code == 403
    assert visitor.get("/admin/").status_code == 403
    lab.pawl("user", "add", "vera", "--role", "operator")
    assert visitor.post("/api/v1/experiments/1/guidance", json={"text": "a"}).status_code == 200

    cookie = f"pawl_session={visitor.cookies['pawl_session']}"
    doomed = server.post("me/tokens", code=201)
    url, options = f"ws://127.0.0.1:{server.port}/ws/overview/", {"origin": server.url, "proxy": None}
    with (
        connect(url, additional_headers={"Authorization": f"Bearer {doomed['token']}"}, **options) as by_token,
        connect(url, additional_headers={"Cookie": cookie}, **options) as by_session,
        connect(url, additional_headers={"Authorization": f"Bearer {server.token}"}, **options) as spared,
    ):
        assert server.http.delete(f"/api/v1/me/tokens/{doomed['id']}").status_code == 204
        visitor.post("/sign-out/", headers={"X-CSRFToken": visitor.get("/").cookies["csrftoken"]})
        for socket in (by_token, by_session):
            with pytest.raises(ConnectionClosedError, match="4401"):
                [socket.recv(10) for _ in range(5)]
        assert spared.ping().wait(10)
