"""The rule by which a form that was opened earlier is saved."""

import pytest
from django import forms

from control.web.stale import SHOWN, EditForm, StaleSaveError

STORED = {"name": "a", "notes": "one\ntwo", "slots": 2, "is_on": True}
UNCHANGED = {"name": "a", "notes": "one\r\ntwo", "slots": "2", "is_on": "on"}


class Settings(EditForm):
    name = forms.CharField()
    notes = forms.CharField(widget=forms.Textarea, required=False)
    slots = forms.IntegerField(required=False)
    is_on = forms.BooleanField(required=False)


def fingerprints(form):
    return {SHOWN + name: form.fingerprint(name) for name in form.fields}


def sent(typed, meanwhile):
    return Settings(UNCHANGED | typed | fingerprints(Settings(initial=STORED)), initial=STORED | meanwhile)


@pytest.mark.parametrize(
    ("typed", "meanwhile", "changes"),
    [
        ({}, {"name": "b", "notes": "", "slots": None, "is_on": False}, {}),
        ({"slots": "3"}, {"name": "b"}, {"slots": 3}),
        ({"is_on": "", "notes": ""}, {"slots": 5}, {"is_on": False, "notes": ""}),
        ({"name": "b"}, {"name": "b"}, {}),
    ],
)
def test_only_what_the_person_changed_goes_on_top_of_what_is_stored(typed, meanwhile, changes):
    form = sent(typed, meanwhile)
    assert form.changes() == changes
    assert form.cleaned_data == STORED | meanwhile | changes


def test_a_field_that_both_changed_shows_both_values_and_the_next_save_counts():
    form = sent({"name": "mine"}, {"name": "theirs", "slots": 5})
    assert "“theirs”" in form.errors["name"][0]
    assert form["name"].value() == "mine"
    assert form["slots"].value() == "5"
    again = Settings(form.data.dict() | fingerprints(form), initial=form.initial)
    assert again.changes() == {"name": "mine"}


def test_a_change_between_reading_the_row_and_locking_it_is_a_conflict_too():
    form = sent({"name": "mine"}, {})
    assert form.is_valid()
    with pytest.raises(StaleSaveError, match=r"Name: .*“theirs”"):
        form.changes({"name": "theirs"})


def test_a_post_without_fingerprints_changes_every_field():
    assert Settings(UNCHANGED, initial=STORED | {"name": "b"}).changes()["name"] == "a"
