from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.files.text import printable


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    """For rows that mirror files or record the past: an edit here would only be a lie."""

    list_per_page = 25
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER  # each would count the whole table

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def one_of(column: str, values: Callable[[], Iterable[str]]) -> type[admin.SimpleListFilter]:
    """Django's own filter would read the whole table to find the values."""

    class Filter(admin.SimpleListFilter):
        title = parameter_name = column

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(value, value) for value in sorted({*values(), self.value() or ""}) if value]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            value = printable(self.value() or "")
            # SQLite uses a partial index only if the query repeats its condition.
            return queryset.filter(**{column: value}).exclude(**{column: ""}) if value else queryset

    return Filter
