from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest

from control.admin.base import ReadOnlyAdmin
from control.models import AuditEntry, Invite, Token, User
from control.services import accounts, team

admin.site.unregister(Group)


def _actor(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


@admin.register(User)
class UserAdmin(ReadOnlyAdmin):
    list_display = ["username", "role", "is_active", "last_login"]
    fields = ["username", "role", "is_active", "last_login"]
    readonly_fields = ["username", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(obj != request.user)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_dbfield(db_field, request, show_hidden_initial=True, **kwargs)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        """A field that comes back as the page showed it is left alone: another admin may have changed it since."""
        changed = [f.name for f in form if f.name in form.changed_data or f.html_initial_name not in form.data]
        team.change(obj, **{name: form.cleaned_data[name] for name in changed}, by=_actor(request))


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["user", "kind", "name", "created_at", "used_at", "expires_at"]
    exclude = ["digest"]
    list_filter = ["kind"]
    search_fields = ["user__username", "name"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # deleting one revokes it

    def delete_model(self, request: HttpRequest, obj: Token) -> None:
        accounts.revoke_token(obj, _actor(request))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        for token in queryset:
            self.delete_model(request, token)


@admin.register(Invite)
class InviteAdmin(ReadOnlyAdmin):
    list_display = ["note", "role", "created_by", "expires_at"]
    fields = ["note", "role", "created_by", "expires_at"]
    search_fields = ["note", "created_by__username"]


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "action", "target"]
    list_filter = ["action", "at"]
    search_fields = ["actor", "action", "target", "detail"]
