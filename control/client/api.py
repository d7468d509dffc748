"""A client of the API, which turns each refusal into an error for a person."""

import os
from collections.abc import Iterator
from typing import Any

import httpx2

from runs.errors import ConflictError, PawlError

_PAGE = 200
_TIMEOUT = httpx2.Timeout(None, connect=15)  # an update or a delivery takes as long as its gate or its push


class NotFoundError(PawlError):
    """The server has no such row."""


class UnreachableError(PawlError):
    """The server didn't answer, or can't for now. It may the next time."""


_REFUSALS: dict[int, type[PawlError]] = {
    404: NotFoundError,
    409: ConflictError,
    502: UnreachableError,
    503: UnreachableError,
    504: UnreachableError,
}


class ApiClient:
    """Paths are those below /api/v1/. A query's values that are None are left out."""

    def __init__(self, http: httpx2.Client, url: str = "") -> None:
        self._http = http
        self.url = url  # empty for this machine's own installation

    @property
    def is_remote(self) -> bool:
        return bool(self.url)

    def link(self, page: str) -> str:
        """The address of a page, such as /inbox/. It is only the path where the server isn't known."""
        return f"{self.url}{page}"

    def get(self, path: str, **query: object) -> Any:
        return self._json(self._send("GET", path, query))

    def post(self, path: str, body: object = None, **query: object) -> Any:
        return self._json(self._send("POST", path, query, body))

    def patch(self, path: str, body: object) -> Any:
        return self._json(self._send("PATCH", path, {}, body))

    def delete(self, path: str, **query: object) -> Any:
        return self._json(self._send("DELETE", path, query))

    def all(self, path: str, **query: object) -> list[Any]:
        """Every item of a list, over all its pages."""
        return [item for page in self._pages(path, query) for item in page]

    def content(self, path: str, **query: object) -> bytes:
        """A download, such as a diff."""
        return self._send("GET", path, query).content

    def text(self, path: str, **query: object) -> str:
        return self.content(path, **query).decode(errors="replace")

    def _pages(self, path: str, query: dict[str, object]) -> Iterator[list[Any]]:
        offset = 0
        while True:
            page = self.get(path, limit=_PAGE, offset=offset, **query)
            yield page["items"]
            offset += _PAGE
            if offset >= page["count"]:
                return

    def _send(self, method: str, path: str, query: dict[str, Any], body: object = None) -> httpx2.Response:
        given = {name: value for name, value in query.items() if value is not None}
        try:
            response = self._http.request(method, f"/api/v1/{path}", params=given, json=body)
        except UnicodeEncodeError:
            raise PawlError("What you typed is not valid UTF-8. Check the terminal's encoding.") from None
        except httpx2.RequestError as error:
            raise UnreachableError(
                f"{self.url}: no answer ({error}). Check PAWL_URL, and that `pawl serve` is up there."
            ) from None
        if not response.is_success:
            raise _REFUSALS.get(response.status_code, PawlError)(self._refusal(response, path))
        return response

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise PawlError(f"{self.url}: this is not Pawl's API. Check PAWL_URL.") from None

    def _refusal(self, response: httpx2.Response, path: str) -> str:
        if response.status_code == 401:
            return f"{self.url} doesn't accept PAWL_TOKEN. Make a new one at {self.link('/settings/account/')}."
        if response.has_redirect_location:
            return f"{self.url} redirects to {response.headers['Location']}. Set PAWL_URL to the server's own address."
        try:
            detail = response.json()["detail"]
        except (ValueError, KeyError, TypeError):
            said = response.text[:300] if response.headers.get("Content-Type", "").startswith("text/plain") else ""
            remedy = said.strip() or ("Check PAWL_URL, and the server's log." if self.url else "")
            return f"{self.link('/api/v1/')}{path}: {response.status_code} {response.reason_phrase}. {remedy}".strip()
        if response.status_code == 404:
            return f"{self.url or 'Pawl'} has no {path}."
        if isinstance(detail, list):  # the fields that are wrong
            return " ".join(f"{problem['loc'][-1]}: {problem['msg']}." for problem in detail)
        return str(detail)


def server_url() -> str:
    """The team's server that PAWL_URL names. Empty if there is none."""
    return os.environ.get("PAWL_URL", "").strip().rstrip("/").removesuffix("/api/v1")


def remote_client(url: str) -> ApiClient:
    """A client of that server, with the token in PAWL_TOKEN."""
    token = os.environ.get("PAWL_TOKEN", "").strip()
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise PawlError("PAWL_URL is not a server's address. Give one such as https://pawl.example.com.")
    if not (token and token.isascii() and token.isprintable()):
        raise PawlError(f"PAWL_URL is set, but PAWL_TOKEN holds no valid token. Make one at {url}/settings/account/.")
    headers = {"Authorization": f"Bearer {token}"}
    return ApiClient(httpx2.Client(base_url=address, headers=headers, timeout=_TIMEOUT), url)
