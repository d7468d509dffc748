"""The sockets' addresses."""

from typing import Any

from django.urls import path, re_path

from control.web.live.sockets import PageSocket

_socket: Any = PageSocket.as_asgi()
routes = [
    path("ws/overview/", _socket, {"kind": "overview"}),
    path("ws/overview/<int:pk>/", _socket, {"kind": "morning"}),
    path("ws/experiments/<int:pk>/", _socket, {"kind": "experiment"}),
    path("ws/attempts/<int:pk>/", _socket, {"kind": "attempt"}),
    path("ws/attempts/<int:pk>/verdict/", _socket, {"kind": "verdict"}),
    path("ws/missions/<int:pk>/", _socket, {"kind": "mission"}),
    path("ws/cards/<int:pk>/", _socket, {"kind": "card"}),
    path("ws/inbox/", _socket, {"kind": "inbox"}),
    path("ws/fleet/", _socket, {"kind": "fleet"}),
    re_path("", _socket, {"kind": ""}),
]
