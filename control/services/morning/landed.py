"""What has landed in a span of time, by run, and what it gained."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from operator import itemgetter

from django.db.models import Q
from django.urls import reverse

from control.models import Attempt, Experiment, Mission, TaskCard
from control.models.cards import Origin
from control.services.morning import run_rows
from control.services.morning.costs import Costs
from control.services.morning.entries import Cost, Detail, Entry, NextAction, Run, Section, entry_of, why
from control.services.morning.run_rows import RunKey
from runs.experiment.records.state import Outcome
from runs.experiment.results.headline import Headline
from runs.experiment.results.status import Status
from runs.files.text import counted

_DETAILS = 3
_LINE = 200


@dataclass
class _Landing:
    """What one run has landed."""

    at: datetime  # the last time
    rows: list[int] = field(default_factory=list)  # its cards' ids or its attempts' numbers, with the newest first

    @property
    def changes(self) -> int:
        return len(self.rows)


class Landed:
    def __init__(self, since: datetime, until: datetime) -> None:
        self._landings: dict[RunKey, _Landing] = {}
        landed = [*_cards(since, until), *_kept_attempts(since, until)]
        for at, run, row in sorted(landed, key=itemgetter(0, 2), reverse=True):
            self._landings.setdefault(run, _Landing(at)).rows.append(row)
        self.changes = sum(landing.changes for landing in self._landings.values())
        self.experiment_ids = {pk for model, pk in self._landings if model is Experiment}

    def section(self, costs: Costs, limit: int) -> Section:
        """The runs that landed something last come first."""
        shown = dict(islice(self._landings.items(), limit))
        runs = run_rows.load(shown)
        details = _details(shown)
        spent = costs.of(shown)
        entries = [
            _entry(runs[key], landing, details[key], spent.get(key)) for key, landing in shown.items() if key in runs
        ]
        return Section(entries, len(self._landings))


_Row = tuple[datetime, RunKey, int]  # when, of which run, and the card's id or the attempt's number


def _cards(since: datetime, until: datetime) -> Iterator[_Row]:
    cards = TaskCard.objects.filter(landed_at__gt=since, landed_at__lte=until).order_by()
    for at, mission, pk, origin in cards.values_list("landed_at", "mission", "pk", "origin"):
        if at and origin != Origin.MERGE:
            yield at, (Mission, mission), pk


def _kept_attempts(since: datetime, until: datetime) -> Iterator[_Row]:
    """A combination counts as the changes that it holds. What a person has taken off the branch since doesn't."""
    kept = Attempt.objects.filter(outcome=Outcome.MERGED, ended_at__gt=since, ended_at__lte=until).order_by()
    records = list(kept.values_list("ended_at", "experiment", "number", "includes"))
    runs = Experiment.objects.filter(pk__in={record[1] for record in records})
    gone = {pk: numbers or {} for pk, numbers in runs.values_list("pk", "settings__headline__gone")}
    for at, experiment, number, includes in records:
        for each in includes or [number]:
            if at and str(each) not in gone.get(experiment, {}):
                yield at, (Experiment, experiment), each


def _details(landings: dict[RunKey, _Landing]) -> defaultdict[RunKey, list[Detail]]:
    """Each run's latest changes."""
    card_ids: list[int] = []
    kept = Q(pk__in=[])
    for (model, pk), landing in landings.items():
        if model is Mission:
            card_ids += landing.rows[:_DETAILS]
        else:
            kept |= Q(experiment=pk, number__in=landing.rows[:_DETAILS])
    details: defaultdict[RunKey, list[Detail]] = defaultdict(list)
    cards = TaskCard.objects.filter(pk__in=card_ids).only("mission", "title", "remainder", "progress")
    for card in cards.order_by("-landed_at"):
        details[Mission, card.mission_id].append(Detail(_card_words(card), card.get_absolute_url()))
    attempts = Attempt.objects.filter(kept).only("experiment", "number", "summary", "notes")
    for attempt in attempts.order_by("-number"):
        details[Experiment, attempt.experiment_id or 0].append(_kept_detail(attempt))
    return details


def _entry(run: Run, landing: _Landing, details: list[Detail], cost: Cost | None) -> Entry:
    shared = {"at": landing.at, "details": details, "cost": cost}
    if isinstance(run, Mission):
        page = run.get_absolute_url() if run.has_ended or not details else details[0].url  # the one with a diff
        review = NextAction("Review the change", page, command=f"pawl mission show {run.pk} --diff")
        words = f"{counted(landing.changes, 'card')} landed on {run.branch}."
        return entry_of(run, words, _pull_request(run) or review, **shared)
    headline = run.headline
    words = f"{counted(landing.changes, 'change')} kept on {run.branch}."
    if headline.words and headline.kept > landing.changes:
        words += f" With the {headline.kept - landing.changes} from before, it is {headline.comparison_words}."
    elif headline.words:
        words += f" It is {headline.comparison_words}."
    if run.status == Status.FINISHED:
        words += f" {why(run)}"
    gain = "implausible" if headline.implausible else headline.words
    return entry_of(run, words, _next_for(run, headline), gain=gain, tone=headline.tone, **shared)


def _card_words(card: TaskCard) -> str:
    words = f"{card.title} (in part)" if card.remainder else card.title
    measurement = card.load_progress().latest_measurement
    if gain := measurement and measurement.objective:
        doubt = ", which is implausible" if gain.implausible else "" if gain.is_proven else ", with no gain proven"
        return f"{words}: {gain.figures}{doubt}"
    return words


def _kept_detail(attempt: Attempt) -> Detail:
    said = (attempt.summary or attempt.notes).strip().partition("\n")[0][:_LINE]
    return Detail(f"Attempt {attempt.number}: {said}", attempt.get_absolute_url())


def _next_for(experiment: Experiment, headline: Headline) -> NextAction:
    if implausible := headline.implausible:
        attempts = reverse("attempts", args=[experiment.pk])
        return NextAction(f"Check attempt {implausible[0]}", f"{attempts}{implausible[0]}/")
    receipt = NextAction("Read the receipt", reverse("receipt", args=[experiment.pk]))
    return _pull_request(experiment) or receipt


def _pull_request(run: Run) -> NextAction | None:
    if run.pull_request and not run.pull_request_has_ended and not run.unpushed:
        return NextAction("See the pull request", run.pull_request)
    return None
