"""The HTTP server: it picks each request's answer from the scripts, and keeps the accounts."""

import json
import threading
import time
from dataclasses import dataclass, replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.models import anthropic, gemini, openai
from tests.support.models.script import Bill, Refuse, Request, Say, Script, Tokens

_APIS = (anthropic, openai, gemini)
# Gemini CLI asks how hard the task is, to choose a model, and keeps asking until it is told. To others this is text.
_ASIDE = Say(json.dumps({"complexity_reasoning": "Scripted.", "complexity_score": 90}))


@dataclass(frozen=True)
class Exchange:
    request: Request
    at: float
    status: int
    step: object = None
    bill: Bill | None = None


class ModelServer:
    """Serves on loopback inside a `with` block. An `api` is "anthropic", "openai" or "gemini".

    models.script("anthropic", Shell("echo 99 > value.txt"), Say("Lowered it."))
    models.script("openai", Say('{"verdict": "DONE"}'))
    models.script("openai", Say('{"verdict": "RETRY"}'), when="+98")
    models.refuse("anthropic", 429)
    """

    def __init__(self):
        self.exchanges = []
        self._scripts = []
        self._refusals = {}
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.models = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def script(self, api, *steps, when=""):
        """Take these steps in each conversation whose prompt holds `when`. Of several that fit, the newest wins.

        A step may be a function from the Request to a step. The last step repeats: without a Say, it never ends.
        """
        self._scripts.insert(0, Script(api, steps, when))

    def refuse(self, api, status, times=1):
        """Answer the next requests, other than asides, with an HTTP error."""
        self._refusals.setdefault(api, []).extend([Refuse(status, HTTPStatus(status).phrase)] * times)

    def billed(self, api=None):
        tokens = [
            exchange.bill.tokens for exchange in self.exchanges if exchange.bill and api in (None, exchange.request.api)
        ]
        return Tokens(sum(each.input for each in tokens), sum(each.output for each in tokens))

    def answer(self, request):
        """The exchange, and its serial number."""
        with self._lock:
            serial = len(self.exchanges) + 1
            step = self._choose(request)
            if isinstance(step, Refuse):
                self.exchanges.append(Exchange(request, time.time(), step.status, step))
            else:
                self.exchanges.append(Exchange(request, time.time(), HTTPStatus.OK, step, Bill.numbered(serial)))
            return self.exchanges[-1], serial

    def _choose(self, request):
        if request.is_aside:
            return _ASIDE
        if refusals := self._refusals.get(request.api):
            return refusals.pop(0)
        for script in self._scripts:
            if script.fits(request):
                return script.step(request)
        return Refuse(HTTPStatus.BAD_REQUEST, "Bad Request")  # No program retries this, so a missing script fails fast.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = urlsplit(self.path).path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = next((api for api in _APIS if api.serves(path)), None)
        if api is None:
            self._send(HTTPStatus.NOT_FOUND, "{}")
            return
        request = replace(api.read(path, json.loads(body)), body=body.decode())
        exchange, serial = self.server.models.answer(request)
        reply = (request, exchange.step, exchange.bill, serial)
        if isinstance(refusal := exchange.step, Refuse):
            self._send(refusal.status, json.dumps(api.error(refusal.status, refusal.message)), headers=refusal.headers)
        elif request.streamed:
            self._send(exchange.status, "".join(map(_frame, api.events(*reply))), "text/event-stream")
        else:
            self._send(exchange.status, json.dumps(api.whole(*reply)))

    def do_GET(self):
        self._send(HTTPStatus.NOT_FOUND, "")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass

    def _send(self, status, text, content_type="application/json", headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _frame(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
