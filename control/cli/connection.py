"""Reaching the API from a command: a team's server, or else this machine's own installation."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import httpx2

from control.cli.boot import boot
from control.client.api import ApiClient, remote_client, server_url
from runs.files import lock
from runs.home import pawl_home


@cache
def connect() -> ApiClient:
    """With PAWL_URL, a client of that server. Otherwise the same API answers in this process, to the owner."""
    url = server_url()
    return remote_client(url) if url else _own_client()


def is_unattended(client: ApiClient) -> bool:
    """Whether it is this machine's own installation, with no server up to do the work or to read the runs' files."""
    return not client.is_remote and not lock.is_held(pawl_home() / "serve.lock")


def connect_up_to_date() -> ApiClient:
    """`connect`, for one who reads of experiments. With no server up, their rows may be behind their files."""
    client = connect()
    if is_unattended(client):
        from control.services import rebuild

        rebuild.catch_up()
    return client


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
