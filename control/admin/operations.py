from django.contrib import admin

from control.admin.base import ReadOnlyAdmin
from control.models import Delivery, Destination, Notice, Retention


@admin.register(Destination)
class DestinationAdmin(ReadOnlyAdmin):
    list_display = ["name", "masked_url", "kinds", "created_at"]
    fields = ["name", "masked_url", "kinds", "created_at"]
    search_fields = ["name"]


@admin.register(Notice)
class NoticeAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "kind", "title"]
    list_filter = ["kind"]
    search_fields = ["key", "title", "body"]


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    list_display = ["notice", "destination", "state", "tries", "sent_at"]
    list_filter = ["state", "destination"]
    search_fields = ["notice__title", "error"]


@admin.register(Retention)
class RetentionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "artifact_days", "ref_days", "checkout_days", "swept_at"]
    search_fields = ["artifact_days", "ref_days", "checkout_days"]
