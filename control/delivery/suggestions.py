"""Putting work that has arrived by itself into the Inbox, and taking it out again. Nothing here starts an agent."""

from typing import Any

from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from control.models import Notice, Project, Suggestion
from control.models.suggestions import SuggestionKind, SuggestionState
from control.notifications.outbox import announce
from runs.files.text import printable, visible

_TITLE_CHARS = 300


@transaction.atomic
def propose(
    project: Project,
    kind: str,
    key: str,
    *,
    title: str,
    brief: str,
    url: str = "",
    definition: dict[str, Any] | None = None,
    card: dict[str, Any] | None = None,
    proposed_by: str = "",
) -> Suggestion | None:
    """Put a suggestion into the Inbox, and return it. None if its key is there already, or has been decided on.

    One that was withdrawn comes back, with these words. Any other keeps the words that a person may be reading.
    `definition` and `card` are further keys of the mission and of its one card.
    """
    content = {
        "title": " ".join(visible(title).split())[:_TITLE_CHARS] or "Untitled",
        "brief": visible(brief).strip(),
        "url": printable(url),
        "definition": definition or {},
        "card": card or {},
        "proposed_by": proposed_by,
    }
    suggestion, is_new = project.suggestions.get_or_create(kind=SuggestionKind(kind), key=key, defaults=content)
    if not is_new:
        withdrawn = Suggestion.objects.filter(pk=suggestion.pk, state=SuggestionState.WITHDRAWN)
        if not withdrawn.update(state=SuggestionState.PROPOSED, revision=F("revision") + 1, **content):
            return None
        suggestion.refresh_from_db()
    _announce(suggestion)
    return suggestion


def withdraw(project: Project, kind: str, key: str) -> bool:
    """Take a suggestion out of the Inbox, unless a person has decided on it. Returns whether it was there."""
    undecided = Suggestion.objects.undecided().filter(project=project, kind=kind, key=key)
    return bool(undecided.update(state=SuggestionState.WITHDRAWN, revision=F("revision") + 1))


def _announce(suggestion: Suggestion) -> None:
    """Tell of it. Issues and proposals come in heaps, so only a repository's first of each hour is told of."""
    project = suggestion.project
    if suggestion.kind in (SuggestionKind.ISSUE, SuggestionKind.PROPOSAL):
        key = f"{suggestion.kind}s:{project.pk}:{timezone.now():%Y-%m-%dT%H}"
        title = f"{project} has {suggestion.kind}s to approve"
        body = f"The first is: {suggestion.title}\nAny others of this hour are in the Inbox too."
    else:
        key = f"suggestion:{suggestion.pk}:{suggestion.revision}"
        title = f"{project}: {suggestion.title}"
        body = suggestion.brief
    announce(key, Notice.Kind.NEEDS_YOU, title, body, reverse("inbox"))
