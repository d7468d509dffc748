"""Proposing the forge's labelled issues as work."""

from pathlib import Path

from control.delivery import gh, suggestions
from control.models import Project, Suggestion
from control.models.suggestions import SuggestionKind, SuggestionState
from runs.git.repository import Repository
from runs.project.file import ProjectFileSettings
from runs.project.target import implied_target


def bring_up_to_date(project: Project, settings: ProjectFileSettings) -> None:
    """Propose each open issue with the label, and withdraw the undecided ones that are no longer among them.

    With no label, that is all of them. If the forge can't be asked, it raises and changes nothing.
    """
    # Read before the forge is asked, so that what another server proposes meanwhile isn't taken for gone.
    rows = Suggestion.objects.filter(project=project, kind=SuggestionKind.ISSUE)
    states = dict(rows.exclude(state=SuggestionState.WITHDRAWN).values_list("key", "state"))
    issues = {issue.url: issue for issue in _labelled(project, settings)}
    for url, issue in issues.items():
        if url not in states:
            suggestions.propose(project, SuggestionKind.ISSUE, url, title=issue.title, brief=issue.body, url=url)
    for url, state in states.items():
        if state == SuggestionState.PROPOSED and url not in issues:
            suggestions.withdraw(project, SuggestionKind.ISSUE, url)


def _labelled(project: Project, settings: ProjectFileSettings) -> list[gh.Issue]:
    if not settings.label:
        return []
    target = settings.target or implied_target(Repository(Path(project.path)), settings.base)
    return gh.labelled_issues(project, target, settings.label)
