"""Whether two lanes' path patterns could match the same file, at a cost in step with their number."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import bracex

from runs.globs import Globs, from_root, names_folder

_WILDCARD = re.compile(r"\*\*/|[*?]|\[.+?\]")


@dataclass
class PathForm:
    """One of the alternatives that a pattern stands for."""

    pattern: str
    text: str
    head: str  # the text before its first wildcard
    tail: str  # and after its last

    @property
    def is_plain(self) -> bool:
        return self.head == self.text

    @property
    def sure_tail(self) -> str:
        """The tail, without what may still be part of a class such as [[:digit:]]."""
        return self.tail.rpartition("]")[2]

    @cached_property
    def globs(self) -> Globs:
        return Globs([self.text])


def first_overlap(ones: Sequence[str], others: Sequence[str]) -> tuple[str, str] | None:
    """A pattern of each list such that some path could match both. It errs toward finding one."""
    mine = [form for pattern in ones for form in forms_of(pattern)]
    theirs = [form for pattern in others for form in forms_of(pattern)]
    for one, other in _likely_pairs(mine, theirs):
        if forms_overlap(one, other):
            return one.pattern, other.pattern
    for other, one in _likely_pairs(theirs, mine):
        if forms_overlap(one, other):
            return one.pattern, other.pattern
    return None


def forms_of(pattern: str) -> list[PathForm]:
    texts = [from_root(text) for text in bracex.expand(pattern)]
    folders = [text for text in texts if names_folder(pattern) and re.search(r"[*?[]", text) and _may_be_a_folder(text)]
    forms = []
    for text in (*texts, *(f"{folder}/*" for folder in folders)):
        parts = _WILDCARD.split(text)
        forms.append(PathForm(pattern, text, head=parts[0], tail=parts[-1]))
    return forms


def forms_overlap(one: PathForm, other: PathForm) -> bool:
    if one.is_plain or other.is_plain:
        return _reaches(other, one.text) if one.is_plain else _reaches(one, other.text)
    begin_alike = one.head.startswith(other.head) or other.head.startswith(one.head)
    end_alike = one.tail.endswith(other.tail) or other.tail.endswith(one.tail) or "/" in one.tail + other.tail
    return begin_alike and end_alike


def _reaches(form: PathForm, plain: str) -> bool:
    """Whether the form could match a plain name, which stands for itself and for all below it."""
    reaches_in = not form.is_plain and _may_be_a_folder(plain) and f"{plain}/".startswith(form.head)
    return plain in ("", ".") or reaches_in or form.head.startswith(f"{plain}/") or form.globs.match(plain)


def _may_be_a_folder(path: str) -> bool:
    return "." not in path.rpartition("/")[2][1:]


def _likely_pairs(forms: list[PathForm], others: list[PathForm]) -> Iterator[tuple[PathForm, PathForm]]:
    """Each form with those of `others` that may overlap it, and whose head is the beginning of its own."""
    by_head: dict[str, _SameHead] = defaultdict(_SameHead)
    for other in others:
        by_head["" if other.text == "." else other.head].add(other)
    for form in forms:
        head = f"{form.text}/" if form.is_plain else form.head
        for length in range(len(head) + 1):
            if alike := by_head.get(head[:length]):
                yield from ((form, other) for other in alike.that_may_overlap(form))


@dataclass
class _SameHead:
    """Forms that begin alike, by how they end."""

    plain: dict[str, PathForm] = field(default_factory=dict)  # by their text
    wild: list[PathForm] = field(default_factory=list)
    ending_in_folders: list[PathForm] = field(default_factory=list)
    by_tail: dict[str, list[PathForm]] = field(default_factory=lambda: defaultdict(list))
    by_end_of_tail: dict[str, list[PathForm]] = field(default_factory=lambda: defaultdict(list))

    def add(self, form: PathForm) -> None:
        if form.is_plain:
            self.plain[form.text] = form
            return
        self.wild.append(form)
        if "/" in form.tail:
            self.ending_in_folders.append(form)
        self.by_tail[form.sure_tail].append(form)
        for end in _ends_of(form.sure_tail):
            self.by_end_of_tail[end].append(form)

    def that_may_overlap(self, form: PathForm) -> Iterator[PathForm]:
        yield from self.plain.values()
        if _may_be_a_folder(form.text) if form.is_plain else "/" in form.tail:
            yield from self.wild
        elif form.is_plain:  # a pattern may match the file, or a folder above it
            names = [form.text[: slash.start()] for slash in re.finditer("/|$", form.text)]
            for end in dict.fromkeys(end for name in names for end in _ends_of(name)):
                yield from self.by_tail.get(end, ())
        else:
            yield from self.ending_in_folders
            yield from self.by_end_of_tail.get(form.sure_tail, ())
            for end in _ends_of(form.sure_tail):
                yield from self.by_tail.get(end, ())


def _ends_of(text: str) -> list[str]:
    return [text[start:] for start in range(len(text) + 1)]
