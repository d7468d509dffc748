"""Editing beside another person: a save from a page that was opened earlier never undoes what was saved since.

The page carries a fingerprint of what each field showed. A field that comes back unchanged takes today's stored
value. One that both people have changed is a conflict: it keeps what was typed and shows the other value, and the
next save counts.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from runs.errors import ConflictError

SHOWN = "shown-"  # before a field's name, the hidden input with its fingerprint


class StaleSaveError(ConflictError):
    """The form can't be saved over what is stored now. Its fields have the errors already."""

    def __init__(self, message: str, seen: Mapping[str, str]) -> None:
        super().__init__(message)
        self.seen = seen  # the hidden inputs of the fields in conflict, for a form that isn't rendered again


class EditForm(forms.Form):
    """A form for something that is stored. Its `initial` is what is stored now, and its page has `{{ form.shown }}`.

    `cleaned_data` is the stored values with the person's changes on top, and `changes()` is only those changes.
    A post without the fingerprints, such as a program's, changes every field that it has.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._posted = self.data
        self.untouched: set[str] = set()  # the fields that came back as they were shown
        self.conflicts: list[str] = []  # those that somebody else has changed too, to something else

    def changes(self, stored: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The cleaned values of the fields that the person has changed.

        `stored` is a newer `initial`, read under the row's lock. The form is checked against it once more.
        """
        if stored is not None:
            self.initial = {**self.initial, **stored}
            self.full_clean()
        if not self.is_valid():
            problems = [f"{field.label}: {error}" for field in self for error in field.errors]
            seen = {SHOWN + name: self.fingerprint(name) for name in self.conflicts}
            raise StaleSaveError("\n".join([*map(str, self.non_field_errors()), *problems]), seen)
        return {name: value for name, value in self.cleaned_data.items() if self._is_changed(name)}

    def shown(self) -> SafeString:
        """The hidden inputs. A form that comes back has taken in, or has pointed out, all that is stored now."""
        inputs = ((SHOWN + name, self.fingerprint(name)) for name in self.fields)
        return format_html_join("", '<input type="hidden" name="{}" value="{}">', inputs)

    def fingerprint(self, name: str) -> str:
        """That of the field's stored value."""
        return _fingerprint(self.fields[name], self._stored(name))

    def full_clean(self) -> None:
        if self.is_bound:
            self._compare()
        super().full_clean()
        for name in self.conflicts:
            self.add_error(name, self._conflict_message(name))

    def _is_changed(self, name: str) -> bool:
        is_left_out = self.fields[name].widget.value_omitted_from_data(self._posted, self.files, name)
        return name not in self.untouched and not is_left_out

    def _compare(self) -> None:
        """Sort the fields into untouched, changed and in conflict, and bring the untouched ones up to date."""
        self.untouched = set()
        self.conflicts = []
        guarded = [name for name, field in self.fields.items() if SHOWN + name in self._posted and not field.disabled]
        if not guarded:
            return
        data = QueryDict(mutable=True)
        data.update(self._posted)
        for name in guarded:
            field = self.fields[name]
            shown = self._posted[SHOWN + name]
            typed = field.widget.value_from_datadict(self._posted, self.files, name)
            sent = shown if typed is None else _fingerprint(field, _as_posted(field, typed))
            if sent in (shown, self.fingerprint(name)):
                self.untouched.add(name)
                data.setlist(name, self._stored(name))
            elif shown != self.fingerprint(name):
                self.conflicts.append(name)
        self.data = data

    def _stored(self, name: str) -> list[str]:
        field = self.fields[name]
        return _as_posted(field, field.prepare_value(self.get_initial_for_field(field, name)))

    def _conflict_message(self, name: str) -> str:
        field = self.fields[name]
        labels = {str(value): str(label) for value, label in getattr(field, "choices", ())}
        theirs = ", ".join(labels.get(value, value) for value in self._stored(name))
        if isinstance(field.widget, forms.CheckboxInput):
            theirs = theirs or "off"
        now = f"to “{theirs}”" if theirs else "to nothing"
        return f"Somebody else has changed this meanwhile, {now}. Yours is not saved yet. Save again to replace theirs."


def _as_posted(field: forms.Field, value: Any) -> list[str]:
    """What a browser sends for a field that shows this value."""
    if isinstance(field.widget, forms.CheckboxInput):
        return ["on"] if value else []
    if isinstance(value, list | tuple | set):
        return sorted(map(str, value))
    return ["" if value is None else str(value)]


def _fingerprint(field: forms.Field, values: list[str]) -> str:
    """Browsers rewrite the ends of lines, and drop them from a field of one line, so those make no difference."""
    line_end = "\n" if isinstance(field.widget, forms.Textarea) else ""
    texts = [value.replace("\r\n", "\n").replace("\r", "\n").replace("\n", line_end).strip() for value in values]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]
