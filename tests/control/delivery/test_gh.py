"""Finding a remote's repository on its forge, and asking the real `gh` about it."""

import pytest

from control.delivery import gh
from control.delivery.forge import parse_address, repository_at
from control.models import Project
from runs.git.repository import Repository
from tests.support.forge import OUTAGE, RATE_LIMIT


@pytest.mark.parametrize(
    ("address", "repository"),
    [
        ("https://github.com/team/app.git", "team/app"),
        ("https://x:token@www.GitHub.com/team/app.js/", "team/app.js"),
        ("git@github.com:team/app.git", "team/app"),
        ("github.com:/team/app", "team/app"),
        ("git@github.com:37/app", "37/app"),
        ("ssh://git@ssh.github.com:443/team/app.git", "team/app"),
        ("https://code.example.com:8443/team/app", "code.example.com/team/app"),
        ("git@gitlab.com:group/subgroup/app.git", "gitlab.com/group/subgroup/app"),
        ("/srv/git/team/app.git", "None"),
        ("../team/app", "None"),
        ("file:///srv/team/app.git", "None"),
        ("git://127.0.0.1:9418/app.git", "None"),
    ],
)
def test_an_address_names_a_repository(address, repository):
    assert str(parse_address(address)) == repository


def test_a_remote_is_read_through_its_shorthand_and_its_push_address(lab):
    lab.git("config", "url.git@github.com:.insteadOf", "gh:")
    lab.git("remote", "add", "origin", "gh:team/app")
    lab.git("remote", "set-url", "--push", "origin", "git@github.com:me/app")

    assert str(repository_at(Repository(lab.repo), "origin")) == "team/app"
    assert str(repository_at(Repository(lab.repo), "origin", for_pushing=True)) == "me/app"


def test_every_page_of_labelled_issues_is_read(lab, forge):
    label = 'for "Pawl", please'
    for number in range(70):
        forge.add_issue(f"Issue {number}", labels=[label] if number else [])

    issues = gh.labelled_issues(Project(path=str(lab.repo)), "main", label)

    assert [issue.number for issue in issues] == list(range(2, 71))


@pytest.mark.parametrize(("trouble", "words"), [(RATE_LIMIT, "rate limit"), (OUTAGE, "503")])
def test_trouble_at_the_forge_is_worth_another_try(lab, forge, trouble, words):
    forge.trouble = trouble

    with pytest.raises(gh.ForgeError, match=words) as raised:
        gh.labelled_issues(Project(path=str(lab.repo)), "main", "pawl")

    assert raised.type is gh.ForgeError


def test_nothing_is_sent_to_another_kind_of_forge(lab, forge):
    lab.git("remote", "set-url", "origin", "https://gitlab.example.invalid/team/app.git")

    with pytest.raises(gh.ForgeUnusableError, match=r"no login for gitlab\.example\.invalid"):
        gh.labelled_issues(Project(path=str(lab.repo)), "main", "pawl")

    assert forge.requests == []
