from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.http import HttpRequest

from control.admin.base import ReadOnlyAdmin
from control.models import AuditEntry, Token, User

admin.site.unregister(Group)


@admin.register(User)
class UserAdmin(admin.ModelAdmin[User]):
    list_display = ["username", "role", "is_active", "last_login"]
    fields = ["username", "role", "is_active", "last_login"]
    readonly_fields = ["last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username"]


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["user", "kind", "created_at", "expires_at"]
    exclude = ["digest"]
    list_filter = ["kind"]
    search_fields = ["user__username"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # deleting one revokes it


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "action", "target"]
    list_filter = ["action"]
    search_fields = ["actor", "target", "detail"]
