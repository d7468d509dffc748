"""Giving queued inquiries a worker and an allowance, and taking them back from a silent worker."""

from datetime import datetime, timedelta
from functools import partial

from django.db import transaction

from control.fleet import scheduler
from control.fleet.inquiries import endings, funding
from control.fleet.inquiries.subjects import InquirySubject, subject_of
from control.fleet.item_guard import Clock, ItemGuard
from control.fleet.waits import QueueWait
from control.models import Attempt, Inquiry, Worker
from control.models.failures import BackgroundTask
from runs.agents.usage import Spend
from runs.card.records.packet import Budgets
from runs.errors import PawlError, explain
from runs.files.text import printable
from runs.inquiry.records import InquiryState

LONGEST = timedelta(hours=1)  # for a wait in the queue, and again for one on the worker
_FOR_ITS_TURN = QueueWait("the answer to an earlier question")


class InquiryQueue:
    def __init__(self, clock: Clock, only: int | None = None) -> None:
        """`only` is the one mission to serve."""
        self._scope = {"mission": only} if only else {}
        self._guard = ItemGuard(BackgroundTask.ASSIGN_INQUIRY, clock=clock)

    def assign(self, now: datetime) -> bool:
        """Give a worker to each that can start, and say whether any got one."""
        queued = Inquiry.objects.queued().filter(**self._scope)
        by_name = {f"question {inquiry.pk}": inquiry for inquiry in queued} if queued.exists() else {}
        started = [self._guard.run(name, partial(_serve, by_name[name], now)) for name in self._guard.due(by_name)]
        return any(started)

    def reclaim(self, now: datetime) -> None:
        """Fail those of each worker whose lease has run out. One that comes back brings their cost and answers."""
        silent = [worker.name for worker in Worker.objects.all() if not worker.is_up(now)]
        for inquiry in Inquiry.objects.at_work().filter(worker__in=silent):
            self._guard.run(f"question {inquiry.pk}", partial(_give_up, inquiry))


@transaction.atomic
def _give_up(inquiry: Inquiry) -> None:
    note = f"The worker {inquiry.worker} went silent before the answer was whole. Ask again."
    if endings.end(inquiry, InquiryState.FAILED, note) and inquiry.was_launched:
        charged = inquiry.spend.charged | inquiry.budgets.stand_in
        endings.charge(inquiry, Spend(charged=charged, usage_is_partial=True))


def _serve(inquiry: Inquiry, now: datetime) -> bool:
    """Start it, fail it, or make its row say what it waits for. It looks before it locks, as the scheduler does."""
    try:
        if _is_behind_another(inquiry):
            found: tuple[Worker, Budgets] | QueueWait = _FOR_ITS_TURN
        else:
            subject = subject_of(inquiry.attempt)
            found = _worker_and_budgets(inquiry, subject, now)
        if not isinstance(found, QueueWait):
            return _claim(inquiry, subject, now)
    except PawlError as error:
        endings.end_if_queued(inquiry, InquiryState.FAILED, printable(explain(error)))
        return False
    note = f"It waits for {found.words}."
    if now - inquiry.asked_at > LONGEST:
        endings.end_if_queued(inquiry, InquiryState.FAILED, f"It waited an hour for {found.words}. Ask again.")
    elif note != inquiry.note:
        Inquiry.objects.queued().filter(pk=inquiry.pk).update(note=note)
    return False


@transaction.atomic
def _claim(inquiry: Inquiry, subject: InquirySubject, now: datetime) -> bool:
    scheduler.wait_for_turn()
    found = _worker_and_budgets(inquiry, subject, now)
    if isinstance(found, QueueWait):
        return False
    worker, budgets = found
    claimed = Inquiry.objects.queued().filter(pk=inquiry.pk)
    columns = {"worker": worker.name, "dealt_at": now, "allowance": budgets.model_dump_json(), "is_tended": True}
    return bool(claimed.update(state=InquiryState.RUNNING, note="", **columns))


def _is_behind_another(inquiry: Inquiry) -> bool:
    """A question may follow up on the one before it. An experiment's budget is held by one question at a time."""
    rivals = Inquiry.objects.filter(experiment=inquiry.experiment_id) if inquiry.experiment_id else inquiry.thread()
    return rivals.open().filter(pk__lt=inquiry.pk).exists()


def _worker_and_budgets(inquiry: Inquiry, subject: InquirySubject, now: datetime) -> tuple[Worker, Budgets] | QueueWait:
    budgets = funding.grant(subject, now)
    if isinstance(budgets, QueueWait):
        return budgets
    worker = _worker_for(inquiry, subject.attempt, now)
    return worker if isinstance(worker, QueueWait) else (worker, budgets)


def _worker_for(inquiry: Inquiry, attempt: Attempt, now: datetime) -> Worker | QueueWait:
    """The attempt's own worker, which has its conversation, or else another that could have run it.

    It takes no seat, which an experiment would hold for hours. A worker answers as many at once as its width.
    """
    run = attempt.experiment or attempt.mission
    assert run
    only = attempt.experiment.worker if attempt.experiment and run.remote else ""  # no other has its files
    pool = scheduler.WorkerPool(list(Worker.objects.order_by("pk")), now)
    for named in (only or attempt.worker, only):
        worker = pool.seat(attempt.labels, built_in_only=not run.remote, named=named, is_landing=True)
        if worker and Inquiry.objects.at_work().filter(worker=worker.name).count() < worker.width:
            return worker
    return pool.wait_for_seat(attempt.labels, inquiry.asked_at, built_in_only=not run.remote, named=only)
