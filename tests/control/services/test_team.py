"""Invites, passwords, tokens, roles and the audit trail, through the pages and the API."""

import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from axes.models import AccessAttempt
from django.core.exceptions import PermissionDenied
from django.db.models import F
from django.test import Client
from django.utils import timezone

from control import spool
from control.daemon.audit_spool import SpoolReader
from control.models import AuditEntry, Invite, Token, User
from control.services import accounts, audit, notifications, retention, team
from runs.errors import ConflictError
from tests.support.missions import WRITE

PASSWORD = "correct horse battery"


@pytest.fixture
def api(client, owner):
    return lambda method, route, **body: getattr(client, method)(
        f"/api/v1/{route}", body, content_type="application/json"
    )


@pytest.fixture
def vera(owner):
    return team.join(team.invite("operator", "", by=owner)[0], "vera", PASSWORD)


def sign_in(name="vera", password=PASSWORD, page="/sign-in/"):
    browser = Client()
    return browser, browser.post(page, {"username": name, "password": password})


def me(browser=None, token=None):
    reply = (browser or Client()).get("/api/v1/me", headers={"Authorization": f"Bearer {token}"} if token else {})
    return reply.json().get("username")


def test_an_invite_makes_one_account_and_survives_previews_and_mistakes(api):
    path, guest = urlsplit(api("post", "invites", role="operator").json()["link"]).path, Client()
    assert path.split("/")[2] not in str(Invite.objects.values())
    assert guest.get(path).status_code == 200
    good = {"username": "vera", "password": PASSWORD, "again": PASSWORD}
    for mistake, field in (
        ({"username": "OWNER"}, "username"),
        ({"username": "<b>"}, "username"),
        ({"password": "password123", "again": "password123"}, "password"),
        ({"again": "another"}, "again"),
    ):
        reply = guest.post(path, good | mistake)
        assert (reply.status_code, list(reply.context["form"].errors)) == (422, [field])
    assert guest.post(path, good | {"role": "admin"}).url == "/"
    assert guest.get("/api/v1/me").json()["role"] == "operator"
    assert Client().post(path, good | {"username": "second"}).status_code == 403


def test_two_people_with_one_invite_make_one_account(owner):
    invite = team.invite("viewer", "", by=owner)[0]
    team.join(invite, "first", PASSWORD)
    with pytest.raises(ConflictError):
        team.join(invite, "second", PASSWORD)
    assert not User.objects.filter(username="second")


def test_an_invite_lapses_when_revoked_when_old_and_when_its_maker_is_demoted(api, owner):
    other = accounts.add_user("other", "admin")
    (revoked, a), (old, b), (_, c), (_, d) = (team.invite("admin", "", by=by) for by in (owner, owner, other, owner))
    api("delete", f"invites/{revoked.pk}")
    Invite.objects.filter(pk=old.pk).update(expires_at=timezone.now())
    accounts.add_user("other", "viewer")
    assert [Client().get(path).status_code for path in (a, b, c, d)] == [403, 403, 403, 200]


def test_signing_in_leads_back_to_the_page_but_never_off_the_site(vera):
    assert sign_in(page=Client().get("/settings/audit/?q=a+b").url)[1].url == "/settings/audit/?q=a+b"
    for elsewhere in ("//elsewhere.example/", "https://elsewhere.example/", "/%0d%0aX:1", "sign-out"):
        assert sign_in(page=f"/sign-in/?next={elsewhere}")[1].url == "/"


def test_wrong_passwords_lock_one_name_for_a_while(vera):
    assert [sign_in(password="wrong")[1].status_code for _ in range(5)] == [403] * 4 + [429]
    browser, reply = sign_in()
    assert (reply.status_code, me(browser)) == (429, None)
    assert sign_in("my secret, misplaced")[1].status_code == 403
    assert "misplaced" not in str(AuditEntry.objects.values())
    assert AuditEntry.objects.filter(action="user.sign_in_failed", target="vera").exists()
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert me(sign_in()[0]) == "vera"


def test_a_new_password_takes_the_old_one_or_a_link_and_ends_other_sessions(api, vera):
    here, there = sign_in()[0], sign_in()[0]
    new = {"password": "a brand new phrase", "again": "a brand new phrase"}
    assert here.post("/settings/account/password/", new | {"current": "wrong"}).status_code == 422
    assert here.post("/api/v1/me/password", new, content_type="application/json").json()["detail"].startswith("current")
    assert here.post("/settings/account/password/", new | {"current": PASSWORD}).status_code == 302
    assert (me(here), me(there), me(sign_in()[0])) == ("vera", None, None)

    there.get(api("post", f"users/{vera.pk}/sign-in-link").json()["link"].partition(":7295")[2])
    old = {"password": PASSWORD, "again": PASSWORD}
    assert [there.post("/settings/account/password/", old).status_code for _ in range(2)] == [302, 422]
    assert me(sign_in()[0]) == "vera"


def test_a_token_is_shown_once_and_revoked_by_its_owner_or_an_admin(api, client, owner):
    browser = Client()
    browser.force_login(accounts.add_user("vic", "viewer"))
    pages = [browser.post("/settings/account/tokens/", {"name": "<i>ci</i>"}).text for _ in range(3)]
    secrets = [re.search(r'id="secret">(\w+)', page)[1] for page in pages]
    assert [me(token=secret) for secret in secrets] == ["vic"] * 3
    later = browser.get("/settings/account/").text + str(Token.objects.values()) + str(AuditEntry.objects.values())
    assert not any(secret in later for secret in secrets)
    assert "&lt;i&gt;ci" in later
    owners = api("post", "me/tokens").json()
    assert browser.delete(f"/api/v1/me/tokens/{owners['id']}").status_code == 404
    first, second, third = Token.objects.filter(user__username="vic", used_at__isnull=False)
    browser.post(f"/settings/account/tokens/{first.pk}/revoke/")
    api("delete", f"tokens/{second.pk}")
    client.post(f"/admin/control/token/{third.pk}/delete/", {"post": "yes"})
    assert [me(token=secret) for secret in (*secrets, owners["token"])] == [None, None, None, "owner"]
    assert AuditEntry.objects.filter(action="token.revoked").count() == 3


def test_deactivating_ends_every_way_in_for_good(client, api, vera):
    browser, token, link = sign_in()[0], accounts.add_token("vera"), accounts.sign_in_path(vera)
    client.post(f"/settings/team/users/{vera.pk}/", {"active": "no"})
    assert api("patch", f"users/{vera.pk}", is_active=True).json()["is_active"]
    assert (me(browser), me(token=token), me(sign_in()[0])) == (None, None, None)
    assert Client().get(link).status_code == 403


def test_there_is_always_an_admin(api, owner):
    for change in ({"role": "viewer"}, {"is_active": False}):
        assert api("patch", f"users/{owner.pk}", **change).status_code == 409
    other = accounts.add_user("other", "admin")
    team.change(other, role="viewer", by=owner)
    with pytest.raises(PermissionDenied):  # a request of theirs that began while they were one
        team.change(owner, role="viewer", by=other)


def test_the_services_keep_an_operator_from_an_admins_work(vera, owner):
    for act in (
        lambda: team.invite("admin", "", by=vera),
        lambda: team.change(vera, role="admin", by=vera),
        lambda: team.sign_in_link(owner, by=vera),
        lambda: accounts.revoke_token(accounts.add_own_token(owner, "")[0], vera),
        lambda: notifications.add_destination("a", "json://127.0.0.1", ["ended"], by=vera),
        lambda: retention.set_policy(1, 1, 1, by=vera),
    ):
        with pytest.raises(PermissionDenied):
            act()


def test_the_audit_trail_is_searched_by_words_and_holds_what_the_admin_does(client, vera):
    client.post(f"/admin/control/user/{vera.pk}/change/", {"role": "viewer", "is_active": "on"})
    (entry,) = client.get("/api/v1/audit", {"q": "VERA to viewer", "actor": "owner"}).json()["items"]
    assert (entry["action"], entry["detail"]) == ("user.changed", "from operator to viewer")
    for asked, count in (({"action": "user.joined"}, 1), ({"q": "%"}, 0), ({"q": "\0", "actor": "\0"}, 0)):
        assert len(client.get("/settings/audit/", asked).context["entries"]) == count


@pytest.mark.slow
def test_commands_that_run_without_a_server_reach_the_audit_trail_once(lab, owner, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    lab.experiment()
    lab.pawl("tell", "x", "Mind the gap.")
    lab.pawl("pause", "x", code=1)
    lab.run()
    accounts.add_token("owner")
    (lab.home / "audit/0.json").write_text("{")
    first = spool.waiting()[1]
    content = first.read_bytes()
    SpoolReader().take_in()
    first.write_bytes(content)  # as if the server had died before deleting it
    SpoolReader().take_in()
    entries = list(AuditEntry.objects.exclude(action="user.added"))
    assert [entry.action for entry in entries] == ["token.added", "experiment.started", "experiment.guided"]
    assert (entries[2].actor, entries[2].target) == ("(command line)", "repo/x")
    assert entries[2].detail.endswith(": Mind the gap.")
    assert spool.waiting() == []


def test_a_viewer_is_not_shown_a_roles_env(bridge, client):
    bridge.run({"command": WRITE, "env": {"LICENCE": "s3cret"}})
    attempt = f"/api/v1/attempts/{bridge.attempt(1).pk}"
    places = [f"{root}/missions/{bridge.mission.pk}{rest}" for root, rest in (("/api/v1", ""), ("", "/definition/"))]
    for role, sees in (("viewer", False), ("operator", True)):
        client.force_login(accounts.add_user(role, role))
        shown = [client.get(place).getvalue() for place in (*places, f"{attempt}/files/packet.json")]
        assert [b"s3cret" in text for text in shown] == [sees] * 3
        assert all(b"LICENCE" in text for text in shown[:2])


def test_the_audit_trail_keeps_no_secret(owner, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    audit.record(owner, "experiment.guided", "x", "Use sk-0123456789")
    assert AuditEntry.objects.first().detail == "Use [redacted]"
