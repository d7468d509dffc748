"""What has landed in a span of time, by run, and what it gained."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, QuerySet
from django.urls import reverse

from control.models import Attempt, Experiment, Mission, TaskCard
from control.models.attempts import COMBINATION
from control.models.cards import Origin
from control.services.morning.costs import Costs
from control.services.morning.entries import Detail, Entry, NextAction, Run, Section, counted, entry_of, why
from runs.experiment.records.state import Outcome
from runs.experiment.results.status import Status

_DETAILS = 3
_LINE = 200


@dataclass(frozen=True)
class _Landing:
    at: datetime
    model: type[Run]
    pk: int
    changes: int


class Landed:
    def __init__(self, since: datetime, until: datetime) -> None:
        cards = TaskCard.objects.filter(landed_at__gt=since, landed_at__lte=until)
        self._cards = cards.exclude(origin=Origin.MERGE).order_by()
        self._kept = Attempt.objects.filter(outcome=Outcome.MERGED, ended_at__gt=since, ended_at__lte=until).order_by()
        by_mission = self._cards.values_list("mission").annotate(Max("landed_at"), Count("pk"))
        landings = [_Landing(at, Mission, pk, count) for pk, at, count in by_mission]
        self._landings = sorted([*landings, *_of_experiments(self._kept)], key=lambda each: each.at, reverse=True)
        self.changes = sum(landing.changes for landing in self._landings)
        self.experiment_ids = {landing.pk for landing in self._landings if landing.model is Experiment}

    def section(self, costs: Costs, limit: int) -> Section:
        """The runs that landed something last come first."""
        shown = self._landings[:limit]
        ids = [landing.pk for landing in shown]
        missions = Mission.objects.select_related("project").defer("source", "settings", "course").in_bulk(ids)
        experiments = Experiment.objects.select_related("project").in_bulk(ids)
        entries = [
            self._of_mission(missions[landing.pk], landing, costs)
            if landing.model is Mission
            else self._of_experiment(experiments[landing.pk], landing, costs)
            for landing in shown
            if landing.pk in (missions if landing.model is Mission else experiments)  # unless removed just now
        ]
        return Section(entries, len(self._landings))

    def _of_mission(self, mission: Mission, landing: _Landing, costs: Costs) -> Entry:
        latest = self._cards.filter(mission=mission).defer("written", "search_text").order_by("-landed_at")
        review = NextAction("Review the change", mission.get_absolute_url(), command=f"pawl mission show {mission.pk}")
        return entry_of(
            mission,
            words=f"{counted(landing.changes, 'card')} landed on {mission.branch}.",
            action=_pull_request(mission) or review,
            at=landing.at,
            details=[Detail(_card_words(card), card.get_absolute_url()) for card in latest[:_DETAILS]],
            cost=costs.of(mission),
        )

    def _of_experiment(self, experiment: Experiment, landing: _Landing, costs: Costs) -> Entry:
        headline = experiment.headline
        kept = self._kept.filter(experiment=experiment).exclude(number__in=list(headline.gone))
        words = f"{counted(landing.changes, 'change')} kept on {experiment.branch}."
        if headline.words and headline.kept > landing.changes:
            words += f" With the {headline.kept - landing.changes} from before, it is {headline.comparison_words}."
        elif headline.words:
            words += f" It is {headline.comparison_words}."
        if experiment.status == Status.FINISHED:
            words += f" {why(experiment)}"
        latest = kept.only("number", "summary", "notes").order_by("-number")[:_DETAILS]
        return entry_of(
            experiment,
            gain="implausible" if headline.implausible else headline.words,
            tone=headline.tone,
            words=words,
            action=_next_for(experiment),
            at=landing.at,
            details=list(map(_kept_detail, latest)),
            cost=costs.of(experiment),
        )


def _of_experiments(kept: QuerySet[Attempt]) -> list[_Landing]:
    """A combination counts as the changes that it holds. What a person has taken off the branch since doesn't."""
    records = list(kept.values_list("experiment", "number", "ended_at"))
    combinations = kept.filter(kind=COMBINATION).values_list("experiment", "number", "includes")
    holds = {(pk, number): includes for pk, number, includes in combinations}
    runs = Experiment.objects.filter(pk__in={pk for pk, _, _ in records})
    gone = {pk: numbers or {} for pk, numbers in runs.values_list("pk", "settings__headline__gone")}
    changes: Counter[int] = Counter()
    times: defaultdict[int, list[datetime]] = defaultdict(list)
    for pk, number, at in records:
        standing = [each for each in holds.get((pk, number), [number]) if str(each) not in gone.get(pk, {})]
        if standing and at:
            changes[pk] += len(standing)
            times[pk].append(at)
    return [_Landing(max(times[pk]), Experiment, pk, count) for pk, count in changes.items()]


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


def _next_for(experiment: Experiment) -> NextAction:
    if implausible := experiment.headline.implausible:
        attempts = reverse("attempts", args=[experiment.pk])
        return NextAction(f"Check attempt {implausible[0]}", f"{attempts}{implausible[0]}/")
    receipt = NextAction("Read the receipt", reverse("receipt", args=[experiment.pk]))
    return _pull_request(experiment) or receipt


def _pull_request(run: Run) -> NextAction | None:
    if run.pull_request and not run.pull_request_has_ended and not run.unpushed:
        return NextAction("See the pull request", run.pull_request)
    return None
