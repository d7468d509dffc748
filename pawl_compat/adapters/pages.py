"""The pages' own pager and sign-in form, which Django's have replaced."""

from dataclasses import dataclass

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest

from control.web.settings.forms import LoginForm

_ROWS = 50


class SignInForm(forms.Form):
    """It checks no password: its caller does."""

    username = LoginForm.base_fields["username"]
    password = LoginForm.base_fields["password"]


@dataclass(frozen=True)
class Page:
    number: int
    count: int = 0

    @classmethod
    def asked(cls, request: HttpRequest) -> "Page":
        number = request.GET.get("page", "")
        return cls(max(int(number[:9]), 1) if number.isdecimal() else 1)

    @property
    def offset(self) -> int:
        return (self.number - 1) * _ROWS

    @property
    def last(self) -> int:
        return Paginator(range(self.count), _ROWS).num_pages
