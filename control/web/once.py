"""Making a form create its thing once, however often a double click, a reload or Back sends it.

The form holds `{% once_key %}`, and its view is marked `@creates_once()`. The first request inserts a row for the key
and the posted values, so the database decides which is first, also between two servers. The view then runs outside any
transaction. A repeat waits for its end, and is led to the same page. A form with other values is a new one, and a post
without a key is passed through.
"""

import hmac
import json
import secrets
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from django import template
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.html import format_html
from django_htmx.http import HttpResponseClientRedirect

from control.models.submissions import Submission

FIELD = "once"
WAIT_SECONDS = 60.0

View = Callable[..., HttpResponse]

register = template.Library()


@register.simple_tag
def once_key() -> str:
    """The hidden field. It differs at each rendering, so it has no place in a fragment that a socket sends."""
    return format_html('<input type="hidden" name="{}" value="{}">', FIELD, secrets.token_urlsafe(24))


def creates_once(again: View | None = None) -> Callable[[View], View]:
    """Mark a view that redirects once it has created something. After any other answer the form can be sent anew.

    A view that answers with a page of its own gives `again`: the view that answers a repeat.
    """

    def mark(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            if not request.POST.get(FIELD):
                return view(request, *args, **kwargs)
            submission, is_first = _claim(_digest(request))
            if is_first:
                return _carry_out(submission, lambda: view(request, *args, **kwargs), pages_count=again is not None)
            if not submission.is_done:
                return _unfinished(request)
            if again and not submission.location:
                return again(request, *args, **kwargs)
            lead_to = HttpResponseClientRedirect if "HX-Request" in request.headers else HttpResponseRedirect
            return lead_to(submission.location)

        return guarded

    return mark


def _digest(request: HttpRequest) -> str:
    """Who posted what, and where. The form's key isn't stored, so no posted secret can be guessed from this."""
    values = sorted((name, given) for name, given in request.POST.lists() if name != "csrfmiddlewaretoken")
    posted = json.dumps([request.user.pk, request.path, values])
    return hmac.new(request.POST.get(FIELD, "").encode(), posted.encode(), "sha256").hexdigest()


def _claim(digest: str) -> tuple[Submission, bool]:
    """The row, and whether this request is the one to act. If an earlier one is refused meanwhile, this one is."""
    while True:
        submission, is_first = Submission.objects.get_or_create(digest=digest)
        is_overdue = (timezone.now() - submission.created_at).total_seconds() >= WAIT_SECONDS
        if is_first or submission.is_done or is_overdue:
            return submission, is_first
        time.sleep(0.05)


def _carry_out(submission: Submission, view: Callable[[], HttpResponse], *, pages_count: bool) -> HttpResponse:
    """Run the view, and remember where it led. If it created nothing, give the claim back."""
    try:
        response = view()
    except BaseException:
        submission.delete()
        raise
    submission.location = response.get("Location") or response.get("HX-Redirect") or ""
    submission.is_done = bool(submission.location) or (pages_count and response.status_code == 200)
    if submission.is_done:
        submission.save()
    else:
        submission.delete()
    return response


def _unfinished(request: HttpRequest) -> HttpResponse:
    """The first request is slow, or its server has died."""
    message = "This form was sent before, and that has not ended yet. See whether it took effect before you try again."
    page = "_refusal.html" if "HX-Request" in request.headers else "accounts/unfinished.html"
    return render(request, page, {"message": message}, status=409)
