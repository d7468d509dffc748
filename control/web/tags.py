"""Template tags and filters."""

from collections.abc import Iterable
from datetime import datetime

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from control.fleet.stalls import watch
from control.models import Attempt
from control.services.inbox import waiting_count
from control.web.steps import CARD_WORDS
from runs.agents.usage import format_usd
from runs.attempt.events import STEP_WORDS, Step
from runs.durations import format_duration
from runs.experiment.records.formatting import gain_words, percent_words
from runs.files.text import clipped, gist, printable
from runs.scoring.scores import is_placeholder, with_unit

register = template.Library()
register.filter(gist)
register.filter(clipped)  # Django's truncatechars goes one character at a time, which shows in a list

# A state is always an icon, a word and a colour.
_LOOKS = {
    "new": ("circle", "muted"),
    "queued": ("circle", "muted"),
    "pending": ("circle", "muted"),
    "running": ("spinner", "active"),
    "paused": ("pause", "warn"),
    "finished": ("check", "good"),
    "done": ("check", "good"),
    "stopped": ("stop", "muted"),
    "crashed": ("alert", "bad"),
    "failed": ("cross", "bad"),
    "merged": ("check", "good"),
    "kept": ("check", "good"),
    "discarded": ("down", "muted"),
    "denied": ("ban", "odd"),
    "noop": ("dash", "muted"),
    "skipped": ("dash", "muted"),
    "invalid": ("cross", "bad"),
    "killed": ("stop", "warn"),
    "unfinished": ("alert", "warn"),
    **dict.fromkeys(("planning", "active", "working", "landing"), ("spinner", "active")),
    **dict.fromkeys(("completed", "complete", "up", "started", "answered"), ("check", "good")),
    **dict.fromkeys(("waiting", "held", "draining", "resting"), ("pause", "warn")),
    **dict.fromkeys(("blocked", "unclear", "provider", "lost", "low_disk", "base_red"), ("alert", "warn")),
    **dict.fromkeys(("gate_red", "bad_checks", "conflict", "impossible", "down"), ("cross", "bad")),
    **dict.fromkeys(("cancelled", "rejected", "off"), ("ban", "muted")),
    **dict.fromkeys(("ready", "partial"), ("circle", "active")),
    "review": ("eye", "active"),  # by an auditor or by a person
    "screened": ("eye", "muted"),
    "open": ("circle", "active"),
    "closed": ("ban", "muted"),
    "passed": ("check", "good"),
    "deferred": ("dash", "muted"),
    "winner": ("star", "good"),
    "proposed": ("circle", "odd"),
    **dict.fromkeys(("reverted", "dropped"), ("ban", "muted")),
    "real": ("check", "good"),
    "inert": ("dash", "muted"),
    "harmful": ("down", "bad"),
    "retry": ("down", "warn"),
    "nothing_to_do": ("dash", "muted"),
}


@register.simple_tag
def icon(state: str) -> SafeString:
    shape, tone = _LOOKS[state]
    return format_html('<svg class="icon {0} {1}" aria-hidden="true"><use href="#{0}-icon"/></svg>', shape, tone)


@register.simple_tag
def badge(state: str) -> SafeString:
    return format_html('<span class="badge {}">{}{}</span>', _LOOKS[state][1], icon(state), state.replace("_", " "))


@register.filter
def tone(state: str) -> str:
    """The class that gives a state's colour."""
    return _LOOKS[state][1]


@register.simple_tag
def attempt_links(beside: Attempt, numbers: int | list[int]) -> SafeString:
    """Links to other attempts of the same experiment, by their numbers."""
    every = numbers if isinstance(numbers, list) else [numbers]
    start = reverse("attempts", args=[beside.experiment_id])
    return format_html_join(", ", '<a class="relative" href="{0}{1}/">{1}</a>', ((start, number) for number in every))


@register.simple_tag
def moment(when: datetime | str | None, style: str = "relative") -> SafeString | str:
    """The browser rewrites it: as "5m ago" for `relative`, and as a running clock for `elapsed`."""
    if not when:
        return ""
    at = datetime.fromisoformat(when) if isinstance(when, str) else when
    return format_html('<time datetime="{}" data-style="{}">{}</time>', at.isoformat(), style, f"{at:%d %b %H:%M} UTC")


@register.filter
def score(value: float | None, unit: str = "") -> str:
    if value is None:
        return "\N{EN DASH}"
    if is_placeholder(value):
        return "worst"
    return with_unit(f"{value:.10g}" if abs(value) >= 1e6 else f"{value:.7g}", unit)


@register.filter
def usd(dollars: float | None, cost_basis: str = "") -> str:
    """Dollars, marked as an estimate if `cost_basis` says so."""
    if dollars is None:
        return "unknown"
    if cost_basis == "estimated":
        return format_html('<span title="estimated">\N{ALMOST EQUAL TO}{}</span>', format_usd(dollars))
    return format_usd(dollars)


@register.filter
def count(number: int | None) -> str:
    return "unknown" if number is None else f"{number:,}"


@register.filter
def shortened(text: str, room: int) -> str:
    """An agent's text, with its middle left out if it is long."""
    if len(text) > room:
        text = f"{text[: room // 2]} … [{len(text) - room:,} characters left out] … {text[-room // 2 :]}"
    return printable(text)


@register.filter
def duration(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(seconds)


@register.filter
def gain(share: float | None) -> str:
    return gain_words(share) if share else "\N{EN DASH}"


@register.filter
def step_words(step: str) -> str:
    return STEP_WORDS[Step(step or Step.IDLE)]


@register.filter
def card_step_words(step: str) -> str:
    return CARD_WORDS[Step(step or Step.IDLE)]


@register.simple_tag
def needs_you(counted: int | str = "") -> int:
    """How many items the inbox has, unless the page has counted them already."""
    return counted if isinstance(counted, int) else waiting_count()


@register.simple_tag
def stalls() -> dict[str, list[str]]:
    """What this server's stalled loops can't do, by the cause."""
    tasks: dict[str, list[str]] = {}
    for stall in watch.stalls():
        tasks.setdefault(stall.cause, []).append(stall.task.label)
    return tasks


@register.filter
def first_line(text: str) -> str:
    return text.partition("\n")[0].rstrip(":")


@register.filter
def other_lines(text: str) -> str:
    return text.partition("\n")[2]


@register.simple_tag(takes_context=True)
def sort_by(context: template.Context, name: str, title: str, classes: str = "", first: str = "-") -> SafeString:
    """A column's heading. It sorts by `name`, descending unless `first` is empty, and the other way the next time."""
    now = context["query"].sort
    parameters = context["request"].GET.copy()
    parameters["sort"] = {name: f"-{name}", f"-{name}": name}.get(now, first + name)
    parameters.pop("page", None)
    order = {name: "ascending", f"-{name}": "descending"}.get(now, "none")
    return format_html(
        '<th class="{}" aria-sort="{}"><a href="?{}">{}</a></th>', classes, order, parameters.urlencode(), title
    )


@register.filter
def spaced(name: object) -> str:
    return str(name).replace("_", " ")


@register.filter
def percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else percent_words(share)


@register.simple_tag(takes_context=True)
def link_to(context: template.Context, name: str) -> SafeString:
    """The attributes of a link that says when it leads to the page in hand."""
    url = reverse(name)
    request = context.get("request")
    return format_html('href="{}" aria-current="page"' if request and request.path == url else 'href="{}"', url)


@register.filter
def with_card_steps(attempts: Iterable[Attempt]) -> list[tuple[Attempt, str]]:
    """Each attempt with the key of the card's step that it is on, if any."""
    rows = list(attempts)
    steps = Attempt.objects.filter(pk__in=[row.pk for row in rows]).card_steps()
    return [(row, steps.get(row.pk, "")) for row in rows]
