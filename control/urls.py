from django.contrib import admin
from django.urls import path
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
    path("experiments/new/", experiments.create, name="new-experiment"),
    path("experiments/<int:pk>/", experiments.experiment, name="experiment"),
    path("experiments/<int:pk>/attempts/", experiments.attempts, name="attempts"),
    path("experiments/<int:pk>/chart.json", experiments.chart, name="chart"),
    path("experiments/<int:pk>/<slug:action>/", experiments.act, name="act"),
    path("attempts/<int:pk>/", attempts.attempt, name="attempt"),
    path("api/v1/", api.urls),
    path("admin/login/", RedirectView.as_view(pattern_name="sign-in")),
    path("admin/", admin.site.urls),
]
