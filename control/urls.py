from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from control.api.root import api
from control.web import accounts, attempts, experiments, overview

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("healthz", overview.healthz),
    path("sign-in/", accounts.sign_in, name="sign-in"),
    path("sign-in/<str:secret>/", accounts.redeem, name="redeem"),
    path("sign-out/", accounts.sign_out, name="sign-out"),
    path("projects/new/", overview.add_project, name="add-project"),
    path("experiments/", include(experiments.routes)),
    path("attempts/<int:pk>/", attempts.attempt, name="attempt"),
    path("api/v1/", api.urls),
    path("admin/login/", RedirectView.as_view(pattern_name="sign-in")),
    path("admin/", admin.site.urls),
]
