"""The forms for accounts and settings."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, SetPasswordMixin
from django.http import QueryDict

from control.models import Notice, Role, User
from control.models.notifications import USUAL_DIGEST_AT, USUAL_KINDS
from control.services import accounts
from control.web.stale import EditForm

_PASSWORD_RULE = "At least 10 characters, and not a common one."


def _name(help_text: str = "") -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "username", "autocapitalize": "none", "autofocus": True})
    return forms.CharField(label="Name", help_text=help_text, max_length=150, widget=widget)


def _password(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, help_text=help_text, strip=False, max_length=1000, widget=widget)


def _days(label: str, help_text: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": "For ever", "min": 1})
    return forms.IntegerField(label=label, help_text=help_text, required=False, widget=widget)


class LoginForm(AuthenticationForm):
    username = _name()
    password = _password("Password", "current-password")
    error_messages = {"invalid_login": "That name and password don't match an account."}

    def clean_username(self) -> str:
        """One spelling for each name, since the wrong passwords are counted by it."""
        typed: str = self.cleaned_data["username"]
        user = accounts.active_user(typed)
        return user.username if user else typed.casefold()


class _TypedTwice(SetPasswordMixin, forms.Form):  # type: ignore[type-arg]
    """Django's check of a new password, under the field names that Pawl's routes take."""

    error_messages = {"password_mismatch": "The two passwords differ."}

    def clean(self) -> None:
        self.validate_passwords("password", "again")


class JoinForm(_TypedTwice):
    username = _name("Letters, digits and @ . + - _")
    password = _password("Password", "new-password", _PASSWORD_RULE)
    again = _password("Password again", "new-password")


class PasswordForm(_TypedTwice):
    current = _password("Current password", "current-password")
    password = _password("New password", "new-password", _PASSWORD_RULE)
    again = _password("New password again", "new-password")

    def __init__(self, data: QueryDict | None, *, asks_current: bool) -> None:
        super().__init__(data)
        if not asks_current:
            del self.fields["current"]


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", required=False, widget=forms.TextInput({"placeholder": "CI"}))


class RoleForm(EditForm):
    role = forms.ChoiceField(choices=Role.choices)

    def __init__(self, data: QueryDict | None, person: User) -> None:
        super().__init__(data, initial={"role": person.role}, auto_id=f"user-{person.pk}-%s")
        self.fields["role"].widget.attrs["aria-label"] = f"Role of {person}"


class InviteForm(forms.Form):
    note = forms.CharField(label="Who it is for", required=False)
    role = forms.ChoiceField(choices=Role.choices)


class DestinationForm(EditForm):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "Team chat"}))
    url = forms.CharField(
        label="Apprise URL",
        help_text="It is a secret, so it is never shown again.",
        # This widget doesn't send a refused URL back. As a password field, a browser would fill in the admin's own.
        widget=forms.PasswordInput(
            {"type": "text", "class": "code", "autocomplete": "off", "placeholder": "slack://…"}
        ),
    )
    kinds = forms.MultipleChoiceField(
        label="Tell it when",
        choices=Notice.Kind.choices,
        initial=[kind.value for kind in USUAL_KINDS],
        widget=forms.CheckboxSelectMultiple,
    )
    digest_at = forms.CharField(
        label="Send the digest at",
        help_text="A time of day and its zone, such as 07:30 Europe/Berlin.",
        initial=USUAL_DIGEST_AT,
        required=False,
    )

    def __init__(self, data: QueryDict | None, **options: Any) -> None:
        super().__init__(data, **options)
        if self.initial:
            self.fields["url"].required = False
            self.fields["url"].help_text = "Leave it empty to keep the one that is saved."


class RetentionForm(EditForm):
    artifact_days = _days("Days to keep artifacts", "Output, prompts, and diffs that never became a commit.")
    ref_days = _days("Days to keep unmerged work", "An ended mission's refs under refs/pawl/. Never a branch.")
    checkout_days = _days("Days to keep idle checkouts", "The next run makes them again.")
