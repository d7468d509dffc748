"""Paging through large tables."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

from control.services.search import M, cut, rows_by_ids


class IdsFirstPaginator(Paginator[M]):
    """Sorts and skips ids, which an index holds, and reads only the rows that are shown."""

    object_list: QuerySet[M]

    def get_page(self, number: Any) -> Page[M]:
        """The first page is read before the rows are counted: if it is the only one, a search needs no second pass."""
        if number not in (None, "1"):
            return super().get_page(number)
        rows, count = cut(self.object_list, 0, self.per_page)
        vars(self)["count"] = count  # in place of the cached property's query
        return Page(rows, 1, self)

    def page(self, number: Any) -> Page[M]:
        number = self.validate_number(number)
        offset = (number - 1) * self.per_page
        return Page(rows_by_ids(self.object_list, offset, self.per_page), number, self)
