"""Which pages the URLconf has, and which of them no shot is of."""

import os
from urllib.parse import urlsplit

import django
from django.urls import get_resolver, resolve

# Fragments, lookups and catch-alls, whose only whole document is an error.
NOT_PAGES = {
    *("attempts/<int:pk>/diff/", "cards/<int:pk>/diff/", "api/v1/"),
    *("experiments/<int:pk>/notes/", "experiments/<int:pk>/attempts/<int:number>/"),
    *("autocomplete_view", "shortcut", "catch_all_view"),
}


def _page(path):
    """Django makes the same few pages for each model in the admin, so one of each kind stands for the rest."""
    found = resolve(urlsplit(path).path)
    return found.func.__name__ if found.namespace == "admin" else found.route


def pages(server):
    """An address of each route that answers a GET with a whole document. A 404 counts, since it could hide one."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
    django.setup()
    from tests.control.web.test_every_route import addresses

    found = {}
    for path, _ in addresses(get_resolver().url_patterns, 1):
        if _page(path) not in found and server.http.get(path).text.lstrip().lower().startswith("<!doctype html"):
            found[_page(path)] = path
    return found


def missed(pages, visited):
    seen = {_page(path) for path in visited}
    return [path for page, path in pages.items() if page not in seen | NOT_PAGES]
