"""Filtering, searching, sorting and paging runs, attempts and cards, alike for the pages and the API."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, TypeVar

from django.db.models import Count, F, Model, Q, QuerySet
from django.urls import reverse
from pydantic import AfterValidator, BaseModel, Field

from control.models import Attempt, Experiment, Mission, Project, TaskCard
from control.models.attempt_queries import BULKY
from control.models.cards import CardState, Origin
from control.models.experiments import headline_of_row
from control.models.missions import MissionStatus
from control.models.totals import dollars_by_mission
from runs.agents.failures import Failure
from runs.card.records.packet import End
from runs.experiment.records.state import Outcome
from runs.experiment.results.headline import Headline
from runs.experiment.results.status import Status
from runs.files.text import printable

Id = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(max_length=300), AfterValidator(printable)]
M = TypeVar("M", bound=Model)
_WORDS = 10
_NAMES: dict[str, tuple[type[Model], tuple[str, ...]]] = {
    "project": (Project, ("label",)),
    "experiment": (Experiment, ("name",)),
    "mission": (Mission, ("title",)),
    "card": (TaskCard, ("key", "title")),
}


def _has(word: str, columns: Sequence[str]) -> Q:
    return Q(*((f"{column}__icontains", word) for column in columns), _connector=Q.OR)


def _belongs_to_one_called(word: str, relations: Sequence[str]) -> Q:
    """A relation in which no name has the word is left out, which spares most searches any join."""
    found = Q()
    for relation in relations:
        model, columns = _NAMES[relation]
        named = model._default_manager.filter(_has(word, columns)).order_by()
        if named.exists():
            found |= Q(**{f"{relation}__in": named.values("pk")})
    return found


class Query(BaseModel):
    q: Text = Field("", description="Words that must all occur.")
    project: Id | None = None

    def holding(self, *columns: str, of: Sequence[str] = ()) -> Q:
        """Each word is in one of the columns, or in the name of one of the related rows that `of` lists."""
        return Q(*(_has(word, columns) | _belongs_to_one_called(word, of) for word in self.q.split()[:_WORDS]))

    def equal(self, *names: str) -> Q:
        return Q(**{name: value for name in names if (value := getattr(self, name)) is not None})


class AttemptQuery(Query):
    experiment: Id | None = None
    mission: Id | None = None
    card: Id | None = None
    outcome: Outcome | End | None = None
    failure: Failure | None = None
    kind: Literal["iteration", "combination", "plan", "work", "screen", "review", "recover", "land"] | None = None
    worker: Text | None = None
    route: Text | None = None
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day.")
    sort: Literal["number", "-number", "started", "-started", "score", "-score", "usd", "-usd", "size", "-size"] = (
        "number"
    )

    def rows(self) -> QuerySet[Attempt]:
        wanted = self.equal("experiment", "mission", "card", "outcome", "failure", "kind", "worker", "route")
        rows = Attempt.objects.filter(wanted, self.holding("notes", "summary", of=["experiment", "mission", "card"]))
        for name in ("failure", "route"):
            if getattr(self, name):  # SQLite uses a partial index only if the query repeats its condition
                rows = rows.exclude(**{name: ""})
        if self.project is not None:  # put as exclusions, so that the database goes by the order's index
            rows = rows.exclude(experiment__in=Experiment.objects.exclude(project=self.project))
            rows = rows.exclude(mission__in=Mission.objects.exclude(project=self.project))
        if self.since:
            rows = rows.filter(started_at__gte=datetime.combine(self.since, time.min, UTC))
        if self.until:
            rows = rows.filter(started_at__lte=datetime.combine(self.until, time.max, UTC))
        is_one_run = any(pk is not None for pk in (self.experiment, self.mission, self.card))
        columns = {"number": "number" if is_one_run else "id", "started": "started_at", "size": "diff_lines"}
        return _sorted(rows.defer(*BULKY), self.sort, columns)


class CardQuery(Query):
    mission: Id | None = None
    state: CardState | None = None
    origin: Origin | None = None
    sort: Literal["position", "created", "-created", "title", "-title", "state", "-state"] = "position"

    def rows(self) -> QuerySet[TaskCard]:
        words = self.holding("search_text", of=["mission"])
        rows = TaskCard.objects.filter(self.equal("mission", "state", "origin"), words)
        rows = rows.defer("progress", "search_text")
        if self.project is not None:
            rows = rows.filter(mission__project=self.project)
        return rows if self.sort == "position" else _sorted(rows, self.sort, {"created": "id"})


@dataclass
class RunRow:
    """An experiment or a mission."""

    kind: str
    id: int
    name: str
    project_id: int
    project: str
    status: str
    started: datetime | None
    attempts: int
    usd: float | None
    gain: float | None = None
    headline: Headline | None = None
    cost_basis: str = "unknown"

    @property
    def is_implausible(self) -> bool:
        return bool(self.headline and self.headline.implausible)

    def get_absolute_url(self) -> str:
        return reverse(self.kind, args=[self.id])


class RunQuery(Query):
    kind: Literal["experiment", "mission"] | None = None
    status: Status | MissionStatus | None = None
    sort: Literal["started", "-started", "name", "-name", "attempts", "-attempts", "usd", "-usd", "gain", "-gain"] = (
        "-started"
    )

    def rows(self) -> list[RunRow]:
        projects = {project.pk: str(project) for project in Project.objects.all()}
        runs = [
            *(self._experiments(projects) if self.kind != "mission" else ()),
            *(self._missions(projects) if self.kind != "experiment" else ()),
        ]
        name = self.sort.lstrip("-")
        known = [run for run in runs if getattr(run, name) is not None]
        known.sort(key=lambda run: run.name.casefold() if name == "name" else getattr(run, name))
        return [*known[:: -1 if self.sort[0] == "-" else 1], *(run for run in runs if getattr(run, name) is None)]

    def _experiments(self, projects: dict[int, str]) -> list[RunRow]:
        words = self.holding("name", "description", of=["project"])
        rows = Experiment.objects.filter(self.equal("project", "status"), words)
        own = ("status", "started_at", F("iterations_completed") - F("combinations"), "usd", "cost_basis")
        of_headline = ("settings__headline", "baseline_score", "best_score", "direction")
        runs = []
        for pk, name, project, status, at, tried, usd, basis, *rest in rows.values_list(
            "pk", "name", "project", *own, *of_headline
        ):
            headline = headline_of_row(*rest)
            figures = (tried, usd, headline.share, headline, basis)
            runs.append(RunRow("experiment", pk, name, project, projects[project], status, at, *figures))
        return runs

    def _missions(self, projects: dict[int, str]) -> list[RunRow]:
        rows = Mission.objects.filter(self.equal("project", "status"), self.holding("title", of=["project"]))
        attempts = Attempt.objects.filter(mission__in=rows)
        tried = dict(attempts.order_by().values_list("mission").annotate(Count("pk")))
        spent = dollars_by_mission(rows)
        runs = []
        for pk, title, project, status, at in rows.values_list("pk", "title", "project", "status", "created_at"):
            usd, basis = spent.get(pk, (None, "unknown"))
            figures = (tried.get(pk, 0), usd)
            runs.append(
                RunRow("mission", pk, title, project, projects[project], status, at, *figures, cost_basis=basis)
            )
        return runs


def cut(rows: QuerySet[M], offset: int, limit: int) -> tuple[list[M], int]:
    """One page, and how many rows there are in all."""
    found = rows_by_ids(rows, offset, limit)
    is_last = len(found) < limit and (found or not offset)  # which spares a search its second pass
    return found, offset + len(found) if is_last else rows.count()


def rows_by_ids(rows: QuerySet[M], offset: int, limit: int) -> list[M]:
    """One page. Only ids are sorted and skipped, since an index holds those."""
    ids = list(rows.values_list("pk", flat=True)[offset : offset + limit])
    found = _unfiltered(rows).in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def _unfiltered(rows: QuerySet[M]) -> QuerySet[M]:
    """With the same columns and joins."""
    bare = rows.order_by()
    bare.query.clear_where()
    return bare


def _sorted(rows: QuerySet[M], sort: str, columns: dict[str, str]) -> QuerySet[M]:
    """Unknown values come last either way, and ties go by id, so that pages never overlap."""
    name = columns.get(sort.lstrip("-"), sort.lstrip("-"))
    nulls: dict[str, Any] = {"nulls_last": True} if name in ("usd", "score") else {}
    if sort[0] == "-":
        return rows.order_by(F(name).desc(**nulls), "-pk")
    return rows.order_by(F(name).asc(**nulls), "pk")
