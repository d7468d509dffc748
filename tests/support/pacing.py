"""Model servers that count their requests as a provider would, and routes that lead to them."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from tests.support.lab import wait_for
from tests.support.missions import definition
from tests.support.models import ModelServer


class Tally:
    """When requests arrived, and how many were open at once."""

    def __init__(self):
        self.arrivals = []
        self.open = 0
        self.most_at_once = 0
        self._lock = threading.Lock()

    @contextmanager
    def request(self):
        with self._lock:
            self.arrivals.append(time.monotonic())
            self.open += 1
            self.most_at_once = max(self.most_at_once, self.open)
        try:
            yield
        finally:
            with self._lock:
                self.open -= 1

    @property
    def most_in_a_minute(self):
        return max(sum(start <= at <= start + 60 for at in self.arrivals) for start in self.arrivals)


class CountingModels(ModelServer):
    """The scripted model server. It calls `think` before each answer."""

    def __init__(self):
        super().__init__()
        self.tally = Tally()
        self.think = lambda: None

    def answer(self, request):
        with self.tally.request():
            self.think()
            return super().answer(request)


class Endpoint:
    """A server on loopback. Each request's handler is given to `think`, then to `reply`, which writes the raw bytes.

    The tally counts a request as open during `think` alone: a client that has its reply may send the next request
    before this thread runs again.
    """

    def __init__(self, tls=None):
        self.requests = []
        self.tally = Tally()
        self.think = lambda handler: None
        self.reply = lambda handler: handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.endpoint = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        endpoint = self.server.endpoint
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        endpoint.requests.append((self.command, self.path, self.headers.items(), body))
        with suppress(ConnectionError):
            with endpoint.tally.request():
                endpoint.think(self)
            endpoint.reply(self)

    do_GET = do_POST

    def wait_for_hang_up(self):
        self.close_connection = True
        self.rfile.read(1)

    def log_message(self, *_):
        pass


CALL = 'curl -sSf -d "{}" "$ANTHROPIC_BASE_URL/v1/messages"'  # one request of a scripted agent


def route(command, address, **keys):
    """The body of `POST routes` for a scripted agent, in the tier "paced"."""
    agent = {"command": command, "stdin": "prompt", "env": {"ANTHROPIC_BASE_URL": address}, **keys.pop("agent", {})}
    return {"name": "r", "tier": "paced", "agent": agent, **keys}


def processes_of(home, word=""):
    """Those that a test has started for this PAWL_HOME, with this word in their command line."""
    return [
        process
        for process in psutil.process_iter(["environ", "cmdline"])
        if (process.info["environ"] or {}).get("PAWL_HOME") == str(home) and word in " ".join(process.info["cmdline"])
    ]


def submit(server, **keys):
    """Start a mission whose worker is of the tier "paced", and return its id."""
    text = definition({"tier": "paced"}, **keys)
    return server.post("missions", {"project_id": 1, "definition": text}, code=201)["id"]


def attempts(server, mission=1):
    return server.get(f"attempts?mission={mission}&kind=work")["items"]


def await_waiting(server, words, agents=1):
    """Until just so many agents of the first mission wait, with these words."""
    wait_for(lambda: sum(words in attempt["waits_for"] for attempt in attempts(server)) == agents, 120)


def outcomes(server, mission=1):
    """Of the mission's attempts at work, once it has come to rest."""
    wait_for(lambda: server.get(f"missions/{mission}")["status"] != "active", 150)
    return [attempt["outcome"] for attempt in attempts(server, mission)]
