"""A database as a busy team's is after months, and the addresses of every page and list over it."""

import random
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from control.models import Attempt, Decision, Event, Experiment, FanIn, Mission, Question, Review, TaskCard
from control.models.cards import CardState
from runs.card.settings.definition import parse_definition
from runs.card.settings.spec import CardSpec
from tests.support.missions import card, definition

WORDS = "cache loop parser index buffer hash branch inline vector sort copy lookup table thread batch string".split()  # noqa: SIM905
OUTCOMES = ["discarded"] * 40 + ["invalid"] * 5 + ["noop", "denied", "killed", "merged", "merged"]
CARDS = 25
_random = random.Random(1)


def prose(words):
    return " ".join(_random.choices(WORDS, k=words))


def _attempt(started, number, **columns):
    at = started + timedelta(minutes=number)
    return Attempt(
        number=number,
        worker=f"worker-{number % 8}",
        started_at=at,
        ended_at=at + timedelta(seconds=50),
        notes=prose(10),
        summary=prose(30),
        diff_lines=_random.randrange(400),
        usd=_random.random(),
        cost_basis="billed",
        failure="rate_limited" if number % 100 == 0 else "",
        **columns,
    )


def _start():
    return timezone.now() - timedelta(days=_random.uniform(1, 28))


def add_experiment(project, attempts):
    started = _start()
    experiment = Experiment.objects.create(
        project=project,
        name=f"{_random.choice(WORDS)}-{Experiment.objects.count()}",
        description=prose(8),
        status="finished",
        direction="min",
        settings={"agent": _random.choice(["Claude Code", "Codex"])},
        started_at=started,
        iterations_completed=attempts,
        baseline_score=100,
        best_score=100 - attempts / 20,
        usd=attempts / 2,
    )
    scores = {n: {"score": _random.uniform(70, 130), "best_so_far": 100 - n / 20} for n in range(1, attempts + 1)}
    Attempt.objects.bulk_create(
        _attempt(started, n, experiment=experiment, outcome=_random.choice(OUTCOMES), **scores[n]) for n in scores
    )
    Event.objects.create(experiment=experiment, seq=1, ts=started, kind="note", message=prose(5))
    return experiment


def add_mission(project, cards, *, waits=False):
    """Each card has landed after eight attempts. One that `waits` has as many follow-ups and questions."""
    started, source = _start(), definition()
    settings = parse_definition(source, "").model_dump_json(exclude={"cards"})
    status = "paused" if waits else "completed"
    mission = Mission.objects.create(
        project=project, title=prose(4), source=source, settings=settings, status=status, target="main"
    )
    specs = [CardSpec(**card(f"c{n}", brief=prose(60), needs=[f"c{n // 2}"][:n])) for n in range(cards * (1 + waits))]
    rows = TaskCard.objects.bulk_create(
        TaskCard(mission=mission, state=CardState.DONE, commit="a" * 40, landed_at=started, **TaskCard.columns(spec))
        for spec in specs[:cards]
    )
    attempts = Attempt.objects.bulk_create(
        _attempt(
            started,
            n + 1,
            mission=mission,
            card=rows[n // 8],
            kind=("work", "review")[n % 2],
            phase=("build", "audit")[n % 2],
            role=("worker", "auditor")[n % 2],
            outcome="complete" if n % 8 > 5 else _random.choice(["gate_red", "retry", "failed"]),
            route=f"route-{n % 3}",
            packet=prose(300),
            report="",
        )
        for n in range(cards * 8)
    )
    Decision.objects.bulk_create(
        Decision(mission=mission, number=a.number, card=a.card, made_at=a.ended_at, summary=prose(12)) for a in attempts
    )
    FanIn.objects.bulk_create(FanIn(mission=mission, card=row, number=n) for n, row in enumerate(rows))
    for spec, attempt in zip(specs[cards:], attempts, strict=False):
        proposed = {"state": "proposed", "origin": "follow_up", "proposed_by": attempt}
        TaskCard.objects.create(mission=mission, **proposed, **TaskCard.columns(spec))
        asked = {"card": attempt.card, "attempt": attempt, "text": prose(12), "choices": ["retry", "cancel"]}
        Question.objects.create(mission=mission, kind="exhausted", **asked)
        Review.objects.create(card=attempt.card, attempt=attempt, author="bea", text=prose(9), effect="rework")
    return mission


def fill(project):
    """90,000 attempts: 70,000 in 175 experiments, and 20,000 in 100 missions."""
    for _ in range(175):
        add_experiment(project, 400)
    return [add_mission(project, CARDS, waits=n == 99) for n in range(100)][-1]


def add_a_night(project):
    """Move a busy night's work into the last 12 hours: 5 experiments and 5 missions, with 3,000 attempts."""
    for runs in (project.experiments.order_by("-id")[:5], project.missions.all()[:5]):
        for run in runs:
            later = timezone.now() - timedelta(hours=12) - run.attempts.first().started_at
            run.attempts.update(ended_at=F("ended_at") + later)
            TaskCard.objects.filter(attempts__in=run.attempts.all()).update(landed_at=F("landed_at") + later)


def addresses(experiment, mission):
    one, of_card = experiment.attempts.first(), mission.attempts.first()
    run, crew, today = f"experiment={experiment.pk}", f"mission={mission.pk}", timezone.now().date()
    lists = [
        *("runs{}?sort=-usd", "runs{}?q=cache", "cards{}", "cards{}?q=parser+loop&sort=title", "spend{}"),
        *(f"spend{{}}?{run}", "spend{}?days=365"),
        *(
            f"attempts{{}}?{query}"
            for query in (
                *("", "page=1000&offset=50000", "outcome=discarded", "outcome=invalid&sort=-usd", "sort=-size"),
                *("sort=usd", "worker=worker-3", "route=route-1", "failure=rate_limited", "kind=review"),
                *(f"project={experiment.project_id}", f"until={today}&sort=-started"),
                *(run, f"{run}&sort=score", f"{run}&outcome=merged", f"{run}&q=cache", crew, "q=cache", "q=nowhere"),
            )
        ),
    ]
    admin = [
        *("", "?outcome__exact=invalid", "?worker=worker-3", "?route=route-1", "?failure=rate_limited", f"?{run}"),
        *("?q=cache", f"{one.pk}/change/", f"{of_card.pk}/change/"),
    ]
    return [
        *("/", "/inbox/", one.get_absolute_url(), of_card.get_absolute_url(), of_card.card.get_absolute_url()),
        *(experiment.get_absolute_url() + tab for tab in ("", "attempts/", "chart.json", "receipt/")),
        *(mission.get_absolute_url() + tab for tab in ("", "cards/", "attempts/", "decisions/")),
        *(f"/{address.format('/')}" for address in lists),
        *(f"/api/v1/{address.format('')}" for address in lists),
        *(f"/api/v1/{name}" for name in ("experiments", "missions", "decisions", "fan-ins", "questions", "reviews")),
        f"/api/v1/experiments/{experiment.pk}/events",
        *(f"/admin/control/attempt/{address}" for address in admin),
        *(f"/admin/control/{model}/" for model in "experiment event mission taskcard decision fanin question".split()),  # noqa: SIM905
        f"/admin/control/taskcard/{of_card.card_id}/change/",
    ]
