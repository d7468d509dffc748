from pathlib import Path

import pytest

from runs.git import urls


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:secret@host.invalid/a.git", "https://host.invalid/a.git"),
        ("https://secret@host.invalid:8443/a@b.git", "https://host.invalid:8443/a@b.git"),
        ("https://me@work:se@cret@host.invalid/a", "https://host.invalid/a"),
        ("https://host.invalid/a.git?token=secret", "https://host.invalid/a.git"),
        ("helper::https://me:secret@host.invalid/a", "helper::https://host.invalid/a"),
        ("ssh://git:secret@host.invalid:22/a", "ssh://git@host.invalid:22/a"),
        ("ssh://git@host.invalid:22/a", "ssh://git@host.invalid:22/a"),
        ("git@host.invalid:a/b.git", "git@host.invalid:a/b.git"),
        ("/srv/me@work/a?.git", "/srv/me@work/a?.git"),
    ],
)
def test_an_address_loses_its_credentials_and_nothing_else(url, shown):
    assert urls.without_credentials(url) == shown


@pytest.mark.parametrize(
    ("base", "url", "found"),
    [
        ("https://host.invalid/org/app.git", "../lib.git", "https://host.invalid/org/lib.git"),
        ("https://host.invalid/org/app/", "../../other/lib/", "https://host.invalid/other/lib"),
        ("git@host.invalid:app.git", "../lib.git", "git@host.invalid:lib.git"),
        ("git@host.invalid:org/app.git", ".././../x/lib", "git@host.invalid:x/lib"),
        ("/srv/app", "./lib", "/srv/app/lib"),
        ("/srv/app", "https://host.invalid/lib", "https://host.invalid/lib"),
    ],
)
def test_a_submodules_address_is_relative_to_its_parents_remote(base, url, found):
    assert urls.beside(base, url) == found


@pytest.mark.parametrize(
    ("url", "found"),
    [("../a.git", "/srv/a.git"), ("./a:b", "/srv/app/a:b"), ("host:a/b", "host:a/b"), ("file:///a", "file:///a")],
)
def test_only_a_relative_path_is_made_whole(url, found):
    assert urls.whole(url, Path("/srv/app")) == found
