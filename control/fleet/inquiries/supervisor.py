"""A worker's side of its inquiries: launch the runner once, copy its answer into the row, and clear up after it."""

import shutil
import time
from functools import partial
from pathlib import Path

from django.utils import timezone

from control.fleet import launcher, projector
from control.fleet.inquiries import endings, subjects
from control.fleet.inquiries.card_context import holder_of_the_change
from control.fleet.inquiries.queue import LONGEST
from control.fleet.item_guard import Clock, ItemGuard
from control.models import Attempt, Inquiry, Worker
from control.models.failures import BackgroundTask
from runs.attempt.agent import AgentNote, spend_in
from runs.attempt.waiting import Wait
from runs.errors import PawlError, explain
from runs.experiment.records import inquiry_costs
from runs.files import documents, lock
from runs.files.remove import remove
from runs.files.text import excerpt, printable
from runs.files.words import leave_word, read_word
from runs.git.remote import clone_path
from runs.inquiry.records import EarlierAnswer, InquiryPacket, InquiryProgress, InquiryState
from runs.process import descendants, runner
from runs.process.secrets import Secrets

_STOP_LIMIT = 20  # seconds
_MOST_EARLIER = 20
_EARLIER_CHARS = 8000


class InquirySupervisor:
    def __init__(self, worker: str, *, clock: Clock = timezone.now, only: int | None = None) -> None:
        """`only` is the one mission to look after."""
        self._tended = Inquiry.objects.filter(is_tended=True, worker=worker, **({"mission": only} if only else {}))
        self._guard = ItemGuard(BackgroundTask.SUPERVISE_INQUIRY, machine=worker, clock=clock)

    def has_any(self) -> bool:
        return self._tended.exists()

    def tick(self) -> bool:
        """Look once at each of this worker's inquiries that isn't backed off, and say whether there was any."""
        by_name = {f"question {inquiry.pk}": inquiry for inquiry in self._tended.all()} if self.has_any() else {}
        due = self._guard.due(by_name)
        for name in due:
            self._guard.run(name, partial(_advance, by_name[name]))
        return bool(due)


def _advance(inquiry: Inquiry) -> None:
    if lock.is_held(inquiry.folder.lock):
        _pass_on_stop(inquiry)
        _copy_progress(inquiry)
    elif inquiry.was_launched or inquiry.ended_at or inquiry.stop_reason:
        _finish(inquiry)
    else:
        _launch(inquiry)


def _launch(inquiry: Inquiry) -> None:
    folder = inquiry.folder
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        shown = holder_of_the_change(inquiry.attempt)
        documents.save(folder.packet, _packet_of(inquiry, shown), durable=False)
        folder.diff.touch()
        if diff := shown.files().get("changes.diff"):
            shutil.copyfile(diff, folder.diff)
        if Inquiry.objects.open().filter(pk=inquiry.pk, was_launched=False).update(was_launched=True):
            launcher.launch_inquiry(folder)
    except (PawlError, OSError) as error:
        endings.end(inquiry, InquiryState.FAILED, printable(explain(error)))


def _packet_of(inquiry: Inquiry, shown: Attempt) -> InquiryPacket:
    """`shown` is the attempt whose change the agent reads."""
    attempt = inquiry.attempt
    budgets = inquiry.budgets
    answered = inquiry.thread().filter(state=InquiryState.ANSWERED).order_by("-pk")[:_MOST_EARLIER]
    return InquiryPacket(
        question=inquiry.text,
        background=subjects.background_of(attempt),
        ending=subjects.ending_of(attempt),
        conversation=attempt.agent_note.conversation if attempt.agent_note else None,
        earlier=[EarlierAnswer(question=each.text, answer=each.answer[:_EARLIER_CHARS]) for each in answered][::-1],
        agent=subjects.subject_of(attempt).agent,
        change=subjects.change_of(shown),
        root=_root_of(inquiry),
        remote=inquiry.mission.remote if inquiry.mission else "",
        seconds=budgets.seconds,
        usd=budgets.usd,
        tokens=budgets.tokens,
        stand_in=budgets.stand_in,
        pacing=budgets.pacing,
    )


def _root_of(inquiry: Inquiry) -> Path:
    """Of the repository on this machine: the project's own, or a worker's clone."""
    if inquiry.experiment:
        return inquiry.experiment.home.root
    assert inquiry.mission
    if Worker.objects.get(name=inquiry.worker).is_built_in:
        return Path(inquiry.mission.project.path)
    return clone_path(inquiry.mission.remote)


def _pass_on_stop(inquiry: Inquiry) -> None:
    """Ask the runner to stop, if it is to. One that doesn't is killed."""
    folder = inquiry.folder
    if inquiry.dealt_at and timezone.now() - inquiry.dealt_at > LONGEST and not inquiry.stop_reason:
        Inquiry.objects.filter(pk=inquiry.pk).update(stop_reason="It was stopped after an hour on its worker.")
    if not (inquiry.stop_reason or inquiry.ended_at):
        return
    if not read_word(folder.stop):
        leave_word(folder.stop, "stop")
    elif time.time() - folder.stop.lstat().st_mtime > _STOP_LIMIT:
        runner.kill(folder.lock)


def _copy_progress(inquiry: Inquiry) -> None:
    progress = documents.load(inquiry.folder.progress, InquiryProgress) or InquiryProgress()
    charged = (AgentNote.beside(inquiry.folder.path) or AgentNote()).so_far
    waits_for = Wait.of_runner_in(inquiry.folder.path).what
    columns = {
        "answer": progress.answer,
        "note": f"It waits for {waits_for}." if waits_for else progress.note,
        "charged_usd": charged.usd,
        "charged_tokens": charged.tokens,
    }
    news = {name: value for name, value in columns.items() if getattr(inquiry, name) != value}
    if news:
        Inquiry.objects.open().filter(pk=inquiry.pk).update(**news)


def _finish(inquiry: Inquiry) -> None:
    """Charge it, end it, and put it away, in that order. Each step is safe to repeat."""
    folder = inquiry.folder
    descendants.end(lambda: descendants.tagged(folder.tag))  # the agent of a runner that died
    if folder.packet.exists():
        spend = spend_in(folder.path, inquiry.budgets.stand_in)
        endings.charge(inquiry, spend)
        if inquiry.experiment and inquiry.experiment.home.path.is_dir():
            inquiry_costs.record(inquiry.experiment.home, str(inquiry.key), spend)
            projector.sync(inquiry.experiment)
    last = _last_progress(inquiry)
    start = (AgentNote.beside(folder.path) or AgentNote()).start
    said = {"answer": last.answer, "start": printable(start.words)}
    if not endings.end(inquiry, last.state, last.note, **said) and last.state is InquiryState.ANSWERED:
        # It was given up while this worker was silent, but the answer has been paid for.
        Inquiry.objects.filter(pk=inquiry.pk).update(state=last.state, note="", **said)
    remove(folder.path)
    Inquiry.objects.filter(pk=inquiry.pk).update(is_tended=False)


def _last_progress(inquiry: Inquiry) -> InquiryProgress:
    """How it has ended, also where its runner couldn't say."""
    try:
        last = documents.load(inquiry.folder.progress, InquiryProgress)
    except PawlError:  # torn by a power cut
        last = None
    last = last or InquiryProgress(answer=inquiry.answer)
    if inquiry.stop_reason and last.state in (InquiryState.RUNNING, InquiryState.STOPPED):
        return InquiryProgress(state=InquiryState.STOPPED, answer=last.answer, note=inquiry.stop_reason)
    if last.state is InquiryState.RUNNING:
        last_words = Secrets().redact(excerpt(inquiry.folder.path / "runner.log", 800, from_end=True))
        note = f"Its runner died before the answer was whole. Ask again.\n{last_words}".strip()
        return InquiryProgress(state=InquiryState.FAILED, answer=last.answer, note=note)
    return last
