from django.urls import path

from control.web.fleet import forms, metrics, page

routes = [
    path("metrics", metrics.metrics),
    path("fleet/", page.page, name="fleet"),
    path("fleet/workers/<int:pk>/<slug:action>/", page.act_on_worker, name="worker-act"),
    path("fleet/routes/new/", forms.write_route, name="new-route"),
    path("fleet/routes/<int:pk>/", forms.write_route, name="edit-route"),
    path("fleet/routes/<int:pk>/<slug:action>/", page.act_on_route, name="route-act"),
]
