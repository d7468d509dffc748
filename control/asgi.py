"""The ASGI application: pages, sockets, and the loop that keeps both up to date."""

import os

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

from control import installation  # noqa: F401 - notes the environment before Django changes it

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "control.settings")
# Every view is synchronous. Django's ASGI handler would give each request a new thread, and so a new database
# connection, and would change threads twice for each middleware.
django_application = WSGIMiddleware(get_wsgi_application(), workers=32)  # type: ignore[arg-type]

from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402 - Django comes first, for the models
from channels.sessions import CookieMiddleware  # noqa: E402

from control.web.buffering import WholeRequest, WholeResponse  # noqa: E402
from control.web.health import HealthFirst  # noqa: E402
from control.web.live import lifespan  # noqa: E402
from control.web.live.routes import routes  # noqa: E402
from control.web.origins import OriginGuard  # noqa: E402

application = OriginGuard(
    ProtocolTypeRouter(
        {
            "http": HealthFirst(WholeRequest(WholeResponse(django_application))),
            "websocket": CookieMiddleware(URLRouter(routes)),
            "lifespan": lifespan.run,
        }
    )
)
