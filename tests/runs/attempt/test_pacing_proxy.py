"""The proxy between real sockets, with a pacer that the test plays."""

import gzip
import logging
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection, IncompleteRead
from urllib.parse import urlsplit

import httpx2
import pytest

from runs.attempt.pacing.proxy import PacingProxy
from runs.attempt.pacing.settings import Pacing
from runs.attempt.pacing.tickets import Tickets
from runs.attempt.pacing.upstream import outbound_proxy
from runs.attempt.pacing.wire import PlaceNews, PlaceWanted, as_line, socket_path
from tests.support.lab import need, wait_for
from tests.support.pacing import Endpoint

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n"


class _Place(socketserver.StreamRequestHandler):
    def handle(self):
        wanted = PlaceWanted.model_validate_json(self.rfile.readline())
        self.server.asked.append(wanted)
        if self.server.has_room:
            self.wfile.write(as_line(PlaceNews(state="held")))
        self.rfile.read()
        self.server.freed.append(wanted)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def pacer(stack, tmp_path, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(tmp_path / ("a-home-too-long-for-a-socket-" * 4)))
    with socket_path() as path:
        server = stack.enter_context(socketserver.ThreadingUnixStreamServer(path, _Place))
    server.asked, server.freed, server.has_room = [], [], True
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    stack.callback(server.shutdown)
    return server


@pytest.fixture
def model(stack):
    return stack.enter_context(Endpoint())


@pytest.fixture
def proxied(stack, pacer):
    """proxied(ADDRESS) gives a connection to a proxy for it, and the path of the agent's address."""

    def start(address, env=None, patience=None):
        proxy = PacingProxy(Tickets(Pacing(route="r")), env or {})
        local = urlsplit(proxy.stand_in_for(address))
        stack.enter_context(proxy.serving(patience))
        return stack.enter_context(closing(HTTPConnection(local.netloc, timeout=30))), local.path

    return start


def post(agent, path, **keys):
    agent.request("POST", path, b"{}", **keys)
    return agent.getresponse()


@pytest.mark.slow
def test_a_request_and_its_reply_pass_unchanged_and_unlogged(model, pacer, proxied, caplog, capfd):
    caplog.set_level(logging.INFO)
    body = gzip.compress(b"slow down")
    headers = [
        ("Content-Encoding", "gzip"),
        ("Set-Cookie", "a"),
        ("Set-Cookie", "b"),
        ("Content-Length", str(len(body))),
    ]
    head = "".join(f"{name}: {value}\r\n" for name, value in headers)
    model.reply = lambda handler: handler.wfile.write(f"HTTP/1.1 429 No\r\n{head}\r\n".encode() + body)
    agent, path = proxied(f"{model.url}/v1")
    for _ in range(2):  # and no cookie comes back with the second
        reply = post(agent, f"{path}/a%2Fb:c?key=a%20secret&x", headers={"x-api-key": "secret"})
        assert (reply.status, reply.getheaders(), reply.read()) == (429, headers, body)
    method, target, sent, content = model.requests[-1]
    assert (method, target, content) == ("POST", "/v1/a%2Fb:c?key=a%20secret&x", b"{}")
    assert {name.lower(): value for name, value in sent} == {
        "host": model.host,
        "accept-encoding": "identity",
        "x-api-key": "secret",
        "content-length": "2",
    }
    wait_for(lambda: len(pacer.freed) == 2)
    assert "secret" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.slow
def test_a_stream_arrives_as_it_is_sent_and_a_hang_up_ends_it(model, pacer, proxied):
    hung_up = threading.Event()
    model.reply = lambda handler: (handler.wfile.write(STREAM), handler.wait_for_hang_up(), hung_up.set())
    agent, path = proxied(model.url)
    reply = post(agent, path)
    assert reply.readline() == b"one\n"
    assert not pacer.freed
    reply.close()
    agent.close()
    wait_for(lambda: pacer.freed and hung_up.is_set())


@pytest.mark.slow
def test_a_stream_that_breaks_off_is_seen_to(model, pacer, proxied):
    model.reply = lambda handler: (handler.wfile.write(STREAM), setattr(handler, "close_connection", True))
    with pytest.raises(IncompleteRead):
        post(*proxied(model.url)).read()
    wait_for(lambda: pacer.freed)


@pytest.mark.slow
def test_it_serves_only_its_own_address(stack, model, pacer, proxied):
    other = stack.enter_context(Endpoint())
    agent, path = proxied(f"{model.url}/v1")
    secret = path.removesuffix("/v1")
    another_attempts = proxied(f"{model.url}/v1")[1]
    outside = ["/v1/x", another_attempts, f"{secret}/admin", f"{secret}/v1x", f"{secret}@{other.host}/v1"]
    climbing = [f"{path}/{dots}/admin" for dots in ("..", "%2e%2E", "x%2f..%2f..", "..;", "..\\")]
    for target in (*outside, *climbing, f"{other.url}{path}", f"//{other.host}{path}"):
        reply = post(agent, target)
        assert (target, reply.status) == (target, 404)
        reply.read()
    assert not pacer.asked
    assert not model.requests

    moved = f"HTTP/1.1 307 Moved\r\nLocation: {other.url}\r\nContent-Length: 0\r\n\r\n"
    model.reply = lambda handler: handler.wfile.write(moved.encode())
    assert post(agent, path, headers={"Host": other.host}).status == 307
    assert ("Host", model.host) in model.requests[0][2]
    assert not other.requests


@pytest.mark.slow
def test_its_address_is_on_loopback_and_dies_with_it(model, pacer):
    proxy = PacingProxy(Tickets(Pacing(route="r")), {})
    local = urlsplit(proxy.stand_in_for(model.url))
    with proxy.serving(), closing(HTTPConnection(local.netloc)) as agent:
        assert post(agent, local.path).read() == b"ok"
    assert local.hostname == "127.0.0.1"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((local.hostname, local.port))


@pytest.mark.slow
def test_a_request_that_must_ask_again_keeps_its_turn(model, pacer, proxied):
    pacer.has_room = False
    agent, path = proxied(model.url, patience=0.5)
    reply = post(agent, f"{path}/x?y")
    assert (reply.status, reply.getheader("location"), reply.read()) == (307, f"{path}/x?y", b"")
    assert not model.requests
    post(agent, f"{path}/x?y")
    wait_for(lambda: len(pacer.asked) == 2)
    assert pacer.asked[1].waited >= 0.5


@pytest.mark.slow
def test_it_goes_through_the_agents_outbound_proxy(stack, model, proxied):
    outbound = stack.enter_context(Endpoint())
    assert post(*proxied(f"{model.url}/v1", {"HTTP_PROXY": outbound.url})).status == 200
    assert outbound.requests[0][1] == f"{model.url}/v1"
    assert not model.requests


@pytest.mark.slow
def test_it_trusts_the_agents_certificates_and_no_others(stack, proxied, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "req -x509 -newkey ed25519 -nodes -subj /CN=model -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([need("openssl"), *making.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    model = stack.enter_context(Endpoint(tls))
    refused = post(*proxied(model.url))
    assert refused.status == 502
    assert b"CERTIFICATE_VERIFY_FAILED" in refused.read()
    assert post(*proxied(model.url, {"NODE_EXTRA_CA_CERTS": str(certificate)})).read() == b"ok"


@pytest.mark.parametrize(
    ("env", "proxy"),
    [
        ({"HTTP_PROXY": "http://p"}, None),
        ({"HTTPS_PROXY": "p:3128"}, "http://p:3128"),
        ({"https_proxy": "http://lower", "HTTPS_PROXY": "http://upper"}, "http://lower"),
        ({"ALL_PROXY": "http://p", "NO_PROXY": "other.example"}, "http://p"),
        ({"HTTPS_PROXY": "http://p", "NO_PROXY": "localhost, .gate.example"}, None),
    ],
)
def test_which_outbound_proxy_is_used(env, proxy):
    assert outbound_proxy(httpx2.URL("https://api.gate.example"), env) == proxy
