from django.contrib import admin
from django.urls import include, path

from control.api.root import api
from control.web import (
    accounts,
    attempts,
    changes,
    checks,
    editing,
    experiments,
    inquiries,
    overview,
    picking,
    pull_requests,
    removal,
    reviews,
    screening,
    search,
)
from control.web.fleet.routes import routes as fleet_routes
from control.web.missions.routes import routes as mission_routes
from control.web.settings.routes import routes as settings_routes

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("healthz", overview.healthz),
    path("", include(accounts.routes)),
    path("settings/", include(settings_routes)),
    path("projects/new/", overview.add_project, name="add-project"),
    path("projects/<int:pk>/move/", overview.move_project, name="move-project"),
    path("projects/<int:pk>/import-backlog/", overview.import_backlog, name="import-backlog"),
    path("seen/", overview.mark_seen, name="mark-seen"),
    path("", include(removal.routes)),
    path("", include(changes.routes)),
    path("", include(fleet_routes)),
    path("", include(search.routes)),
    path("", include(screening.routes)),
    path("", include(pull_requests.routes)),
    path("", include(reviews.routes)),
    path("", include(checks.routes)),
    path("", include(inquiries.routes)),
    path("experiments/", include(editing.routes)),
    path("experiments/", include(picking.routes)),
    path("experiments/", include(experiments.routes)),
    path("", include(mission_routes)),
    path("attempts/<int:pk>/", attempts.attempt, name="attempt"),
    path("attempts/<int:pk>/stop/", attempts.stop, name="stop-attempt"),
    path("api/v1/", api.urls),
    path("admin/", admin.site.urls),
]
