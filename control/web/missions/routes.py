from django.urls import path

from control.web.missions import card, corrections, forms, inbox, mission

routes = [
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/<slug:action>/", inbox.several, name="inbox-several"),
    path("suggestions/<int:pk>/<slug:action>/", inbox.decide_on_suggestion, name="suggestion-act"),
    path("questions/<int:pk>/answer/", inbox.answer, name="answer"),
    path("missions/new/", forms.create, name="new-mission"),
    path("missions/<int:pk>/", mission.mission, name="mission"),
    path("missions/<int:pk>/edit/", corrections.edit, name="edit-mission"),
    path("missions/<int:pk>/cards/new/", forms.write_card, {"is_new": True}, name="new-card"),
    *(
        path(f"missions/<int:pk>/{tab}/", mission.lists, {"tab": tab}, name=f"mission-{tab}")
        for tab in ("cards", "attempts", "decisions", "definition")
    ),
    path("missions/<int:pk>/<slug:action>/", mission.act, name="mission-act"),
    path("cards/<int:pk>/", card.card, name="card"),
    path("cards/<int:pk>/edit/", forms.write_card, {"is_new": False}, name="edit-card"),
    path("cards/<int:pk>/<slug:action>/", card.act, name="card-act"),
]
