"""/metrics, for Prometheus. All but the server's own stalls comes from rows, so any web process gives the same."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Count, QuerySet
from django.http import HttpResponse

from control.fleet import scheduler
from control.fleet.stalls import watch
from control.models import Attempt, Experiment, Mission, Route, TaskCard, Worker
from control.models.totals import spent_by_route
from control.services.inbox import waiting_count
from control.web.access import SignedInRequest


def metrics(request: SignedInRequest) -> HttpResponse:
    from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

    return HttpResponse(generate_latest(_Rows()), content_type=CONTENT_TYPE_LATEST)


class _Rows:
    def collect(self) -> Iterator[Any]:
        workers = list(Worker.objects.all())
        busy = scheduler.busy_seats()
        ended = Attempt.objects.exclude(outcome="")
        yield _gauge("experiments", "Experiments by status.", ["status"], _counted(Experiment.objects.all(), "status"))
        yield _gauge("missions", "Missions by status.", ["status"], _counted(Mission.objects.all(), "status"))
        yield _gauge("cards", "Cards by state.", ["state"], _counted(TaskCard.objects.all(), "state"))
        yield _gauge("attempts", "Ended attempts.", ["kind", "outcome"], _counted(ended, "kind", "outcome"))
        yield _gauge(
            "attempts_queued", "Attempts that wait for a worker or a route.", [], [(Attempt.objects.queued().count(),)]
        )
        yield _gauge("inbox", "Things that wait for a person.", [], [(waiting_count(),)])
        spent = spent_by_route()
        yield _gauge("spent_usd", "Known dollars, by route.", ["route"], [(route, usd) for route, usd, _ in spent])
        yield _gauge(
            "spent_tokens", "Charged tokens, by route.", ["route"], [(route, tokens) for route, _, tokens in spent]
        )
        yield _gauge(
            "route_up",
            "1 if it is on and not resting.",
            ["route"],
            [(r.name, r.status == "up") for r in Route.objects.all()],
        )
        loops = dict.fromkeys(watch.tasks(), False) | {stall.task: True for stall in watch.stalls()}
        samples = [(task.value, is_stalled) for task, is_stalled in loops.items()]
        yield _gauge("loop_stalled", "1 while this server's loop hangs, or keeps failing.", ["loop"], samples)
        for name, about, values in (
            ("up", "1 while it beats.", [worker.status != "down" for worker in workers]),
            ("stalled", "How many of its loops have stalled.", [len(worker.stalled_tasks) for worker in workers]),
            ("width", "Runners that it may have.", [worker.width for worker in workers]),
            ("busy", "Runners that it has.", [busy[worker.name] for worker in workers]),
            ("load", "Its load average.", [worker.load for worker in workers]),
            ("free_bytes", "Its free disk.", [worker.free_gb * 2**30 for worker in workers]),
        ):
            yield _gauge(f"worker_{name}", about, ["worker"], zip(map(str, workers), values, strict=True))


def _counted(rows: QuerySet[Any], *columns: str) -> Iterable[tuple[Any, ...]]:
    return list(rows.order_by().values_list(*columns).annotate(Count("pk")))


def _gauge(name: str, about: str, labels: list[str], samples: Iterable[tuple[Any, ...]]) -> Any:
    from prometheus_client.core import GaugeMetricFamily

    family = GaugeMetricFamily(f"pawl_{name}", about, labels=labels)
    for *names, value in samples:
        family.add_metric(names, float(value))
    return family
