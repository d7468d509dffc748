"""Reaching the API from a command: a team's server, or else this machine's own installation."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import httpx2

from control.cli.boot import boot
from control.client.api import ApiClient, remote_client, server_url


@cache
def connect() -> ApiClient:
    """With PAWL_URL, a client of that server. Otherwise the same API answers in this process, to the owner."""
    url = server_url()
    return remote_client(url) if url else _own_client()


def _own_client() -> ApiClient:
    boot()
    from django.core.handlers.wsgi import WSGIHandler

    from control.services import accounts
    from control.web.access import CALLER

    handler = WSGIHandler()
    owner = accounts.owner()

    def as_owner(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        return handler({**environ, CALLER: owner}, start_response)

    return ApiClient(httpx2.Client(base_url="http://localhost", transport=httpx2.WSGITransport(as_owner)))
