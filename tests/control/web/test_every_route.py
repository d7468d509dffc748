"""Every URL, socket and service, found by looking, and tried as a visitor and as each role."""

import asyncio
import inspect
import itertools
import pkgutil
import re
from functools import cache
from importlib import import_module
from unittest.mock import MagicMock
from uuid import UUID

import pytest
from asgiref.sync import async_to_sync
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from django.utils.regex_helper import normalize

from control import services
from control.api.root import api
from control.asgi import application
from control.models import Attempt, User
from control.services import accounts
from control.web.live.routes import routes as socket_routes
from control.web.live.sockets import PageSocket

ROLES = ["visitor", "viewer", "operator", "admin"]
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
# Any other route takes a viewer to read, and an operator to write.
OPEN = r"/healthz|/sign-in/(\w+/)?|/join/\w+/"
ONES_OWN = r"/sign-out/|/seen/|/settings/account/.*|/api/v1/me/.*"
FOR_ADMINS = r"/admin/.*|/settings/(team|notifications|system)/.*|/api/v1/(users|invites|tokens|notifications|system).*"


def addresses(patterns, number, prefix="/"):
    """One address for each pattern, with `number` for its ids."""
    for entry in patterns:
        template, names = normalize(entry.pattern.regex.pattern)[0]
        fillings = itertools.product([number, "control", "auth", "procrastinate", UUID(int=number)], repeat=len(names))
        parts = (template % dict(zip(names, filling, strict=True)) for filling in fillings)
        part = next((part for part in parts if entry.pattern.match(part)), None)
        assert part is not None, f"can't make up an address for {entry}"
        if isinstance(entry, URLResolver):
            yield from addresses(entry.url_patterns, number, prefix + part)
        else:
            yield prefix + part, entry


@cache
def documented():
    paths = api.get_openapi_schema()["paths"]
    return {(method.upper(), re.sub(r"{.*?}", "*", path)) for path in paths for method in paths[path]}


def needed(method, path):
    for pattern, role in ((OPEN, "visitor"), (ONES_OWN, "viewer"), (FOR_ADMINS, "admin")):
        if re.fullmatch(pattern, path):
            return role
    return "viewer" if method == "GET" else "operator"


def as_it_should_be(role, method, path, reply):
    sent_to_sign_in = reply.status_code == 302 and reply.url.startswith("/sign-in/")
    if needed(method, path) == "visitor":
        return reply.status_code < 500
    if role == "visitor":
        return reply.status_code == 401 if path.startswith(("/api/", "/metrics")) else sent_to_sign_in
    if ROLES.index(role) < ROLES.index(needed(method, path)):
        return reply.status_code == 403
    if path.startswith("/admin/"):  # which refuses even an admin a change to a mirrored row
        return reply.status_code < 500 and b"needs the admin role" not in reply.content
    if reply.status_code == 403:  # a form that a viewer couldn't send may be closed to them too
        return role == "viewer" and method == "GET" and b"needs the operator role" in reply.content
    return reply.status_code < 500 and reply.status_code != 401 and (not sent_to_sign_in or path == "/sign-out/")


@async_to_sync
async def opens(path, **headers):
    headers |= {"host": "localhost:7295", "origin": "http://localhost:7295"}
    scope = {"type": "websocket", "path": path, "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
    incoming, outgoing = asyncio.Queue(), asyncio.Queue()
    incoming.put_nowait({"type": "websocket.connect"})
    task = asyncio.create_task(application(scope, incoming.get, outgoing.put))
    answer = await asyncio.wait_for(outgoing.get(), 30)
    incoming.put_nowait({"type": "websocket.disconnect", "code": 1000})
    await task
    return answer["type"] == "websocket.accept"


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.slow
def test_every_url_and_socket_lets_in_whom_it_should(role, lab, register, monkeypatch):
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)  # it would end the test's transaction
    lab.experiment()
    experiment = register()
    Attempt.objects.create(pk=experiment.pk, experiment=experiment, number=1, started_at=timezone.now())
    client, user = Client(), None if role == "visitor" else accounts.add_user("someone", role)
    wrong, walked = [], set()
    for method in METHODS:
        # A write goes to rows that don't exist, so that no run starts.
        number = experiment.pk if method == "GET" else 999999
        for path, _ in addresses(get_resolver().url_patterns, number):
            route = (method, re.sub(rf"\b({UUID(int=number)}|{number})\b", "*", path))
            if not (method == "GET" or route in documented() or (method == "POST" and not path.startswith("/admin/"))):
                continue
            if user and not getattr(client.cookies.get("pawl_session"), "value", ""):
                client.force_login(user)
            reply = client.generic(method, path)
            walked.add(route)
            if (
                not as_it_should_be(role, method, path, reply)
                or "script-src 'self'" not in reply["Content-Security-Policy"]
            ):
                wrong.append((method, path, reply.status_code))
    assert wrong == []
    assert documented() <= walked

    proofs = [{}, {"authorization": "Bearer wrong"}, {"cookie": "pawl_session=" + "x" * 32}]
    if user:
        client.force_login(user)
        token, session = accounts.add_token("someone"), client.cookies["pawl_session"].value
        proofs = [{"authorization": f"Bearer {token}"}, {"cookie": f"pawl_session={session}"}]
    sockets = dict(addresses(socket_routes, experiment.pk))
    # A socket on a row that isn't made above refuses everyone. What guards it is then known by its class.
    assert all(issubclass(route.callback.consumer_class, PageSocket) for route in sockets.values())
    for proof in proofs:
        opened = {path for path in sockets if opens(path, **proof)}
        known = {"/ws/overview/", f"/ws/experiments/{experiment.pk}/", f"/ws/attempts/{experiment.pk}/"}
        assert opened >= known if user else not opened
    User.objects.filter(username="someone").update(is_active=False)
    assert not any(opens(path, **proof) for path in sockets for proof in proofs)


def test_every_service_that_acts_for_someone_refuses_a_viewer_before_anything_else(db):
    viewer, tried = accounts.add_user("someone", "viewer"), []
    for found in pkgutil.walk_packages(services.__path__, "control.services."):
        for name, function in inspect.getmembers(import_module(found.name), inspect.isfunction):
            parameters = inspect.signature(function).parameters
            if name[0] != "_" and "by" in parameters and parameters["by"].kind is inspect.Parameter.KEYWORD_ONLY:
                required = [p.name for p in parameters.values() if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
                with pytest.raises(PermissionDenied):
                    function(**dict.fromkeys(required, MagicMock()) | {"by": viewer})
                tried.append(name)
    assert {"start", "register", "invite", "add_destination", "sweep_now"} <= set(tried)
