from django.urls import path
from django.views.generic import RedirectView

from control.web.settings import account, audit, notifications, system, team

routes = [
    path("", RedirectView.as_view(pattern_name="account")),
    path("account/", account.page, name="account"),
    path("account/password/", account.set_password, name="set-password"),
    path("account/tokens/", account.add_token, name="add-token"),
    path("account/tokens/<int:pk>/revoke/", account.revoke_token, name="revoke-own-token"),
    path("audit/", audit.page, name="audit"),
    path("team/", team.page, name="team"),
    path("team/invites/", team.invite, name="invite"),
    path("team/invites/<int:pk>/revoke/", team.revoke_invite, name="revoke-invite"),
    path("team/users/<int:pk>/", team.change, name="change-user"),
    path("team/users/<int:pk>/link/", team.sign_in_link, name="user-link"),
    path("team/tokens/<int:pk>/revoke/", team.revoke_token, name="revoke-token"),
    path("notifications/", notifications.page, name="notifications"),
    path("notifications/<int:pk>/", notifications.edit, name="destination"),
    path("notifications/<int:pk>/test/", notifications.test, name="test-destination"),
    path("notifications/<int:pk>/remove/", notifications.remove, name="remove-destination"),
    path("notifications/deliveries/<int:pk>/retry/", notifications.retry, name="retry-delivery"),
    path("system/", system.page, name="system"),
    path("system/sweep/", system.sweep, name="sweep"),
]
