"""The model's side of the proxy: which requests may go to its address, and how they get there."""

import secrets
import ssl
from collections.abc import Mapping
from urllib import request as urllib_request
from urllib.parse import unquote_to_bytes

import httpx2

from runs.errors import PawlError

Headers = list[tuple[bytes, bytes]]

_PER_CONNECTION = (
    b"connection",
    b"keep-alive",
    b"proxy-connection",
    b"te",
    b"trailer",
    b"transfer-encoding",
    b"upgrade",
)
_NOT_SENT_ON = (b"host", b"content-length", b"expect", b"proxy-authorization")
_CERTIFICATE_FILES = (
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
)
# A model may think for long. The agent's own limits bound that.
_TIMEOUTS = httpx2.Timeout(None, connect=30).as_dict()


class Upstream:
    """One address of a model, which the proxy serves under an unguessable prefix."""

    def __init__(self, address: str, env: Mapping[str, str]) -> None:
        """`env` is the agent's, whose outbound proxy and certificates are used in its stead."""
        self.prefix = f"/{secrets.token_hex(24)}"
        try:
            self.url = httpx2.URL(address)
            self._transport = httpx2.AsyncHTTPTransport(
                verify=_trusting(env),
                proxy=outbound_proxy(self.url, env),
                limits=httpx2.Limits(max_connections=None),
            )
        except (ValueError, ImportError, httpx2.InvalidURL):
            raise PawlError(
                "Pawl can't use the model's address, or the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY. "
                "Write each as an http:// or https:// address."
            ) from None

    @property
    def local_path(self) -> str:
        """What follows the proxy's host and port in the agent's address."""
        return self.prefix + (self.url.raw_path.decode() if self.url.raw_path != b"/" else "")

    def target(self, path: bytes, query: bytes) -> httpx2.URL | None:
        """Where a request for this path goes. None unless that is at or below the model's address."""
        prefix = self.prefix.encode()
        if not secrets.compare_digest(path[: len(prefix)], prefix):
            return None
        rest = path[len(prefix) :]
        base = self.url.raw_path.partition(b"?")[0].rstrip(b"/")
        segments = unquote_to_bytes(rest).replace(b"\\", b"/").split(b"/")
        if not (rest + b"/").startswith(base + b"/") or any(each.partition(b";")[0] == b".." for each in segments):
            return None
        try:
            return self.url.copy_with(raw_path=(rest or b"/") + (b"?" + query if query else b""))
        except httpx2.InvalidURL:
            return None

    async def send(self, method: str, target: httpx2.URL, headers: Headers, body: bytes) -> httpx2.Response:
        """Returns as the reply begins. The bare transport adds no header or cookie, and follows no redirect."""
        sent_on = [(name, value) for name, value in end_to_end(headers) if name not in _NOT_SENT_ON]
        request = httpx2.Request(method, target, headers=sent_on, content=body, extensions={"timeout": _TIMEOUTS})
        if self.url.userinfo and "authorization" not in request.headers:
            request = next(httpx2.BasicAuth(self.url.username, self.url.password).auth_flow(request))
        return await self._transport.handle_async_request(request)

    async def close(self) -> None:
        await self._transport.aclose()


def end_to_end(headers: Headers) -> Headers:
    """All but those that are about one connection."""
    return [(name, value) for name, value in headers if name.lower() not in _PER_CONNECTION]


def outbound_proxy(url: httpx2.URL, env: Mapping[str, str]) -> str | None:
    """The proxy through which a program with this environment reaches the address."""

    def variable(kind: str) -> str:
        return env.get(f"{kind}_proxy") or env.get(f"{kind.upper()}_PROXY", "")

    proxy = variable(url.scheme) or variable("all")
    spared = {"no": variable("no")}
    if not proxy or urllib_request.proxy_bypass_environment(url.netloc.decode(), spared):  # type: ignore[attr-defined]
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _trusting(env: Mapping[str, str]) -> ssl.SSLContext:
    """The machine's authorities, and those that the agent's environment adds."""
    context = ssl.create_default_context()
    for name in filter(env.get, _CERTIFICATE_FILES):
        try:
            context.load_verify_locations(cafile=env[name])
        except OSError as error:
            raise PawlError(f"{name}: no certificate can be read from {env[name]}. Correct or unset it.") from error
    if folder := env.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=folder)
    return context
