"""What the team is told about a mission. The captain calls each of these in the transaction that makes it true."""

from collections import defaultdict
from collections.abc import Iterable

from control.models import BranchMove, Mission, Notice, Question, TaskCard
from control.models.cards import CardState
from control.models.missions import MissionStatus, PauseCause
from control.models.questions import QuestionKind
from control.notifications.outbox import announce
from runs.card.records.packet import Kind
from runs.files.text import join_truncated


def announce_question(mission: Mission, question: Question) -> None:
    """Tell of a question that has just been asked."""
    key = f"question:{question.pk}"
    if question.kind == QuestionKind.BUDGET:
        _announce(mission, key, Notice.Kind.BUDGET, "has run out of budget", question.text)
    elif question.kind == QuestionKind.DEADLINE:
        _announce(mission, key, Notice.Kind.NEEDS_YOU, "has reached its deadline", question.text)
    else:
        _announce(mission, key, Notice.Kind.NEEDS_YOU, "has a question", question.text)


def announce_plan(mission: Mission) -> None:
    """Tell of a plan that has just been proposed."""
    key = f"plan:{mission.attempts.filter(kind=Kind.PLAN).count()}"
    titles = list(mission.cards.values_list("title", flat=True))
    _announce(mission, key, Notice.Kind.NEEDS_YOU, "has a plan to approve", join_truncated(titles))


def announce_follow_ups(mission: Mission, cards: Iterable[TaskCard]) -> None:
    """Tell of the new follow-ups that wait for approval, in one message for each attempt that proposed any."""
    titles_by_attempt = defaultdict(list)
    for card in cards:
        if card.state == CardState.PROPOSED:
            titles_by_attempt[card.proposed_by_id].append(card.title)
    for attempt, titles in titles_by_attempt.items():
        body = join_truncated(titles)
        _announce(mission, f"follow-ups:{attempt}", Notice.Kind.NEEDS_YOU, "has follow-ups to approve", body)


def announce_feedback(mission: Mission, cards: list[TaskCard]) -> None:
    """Tell of the follow-ups that one look at a pull request has brought."""
    what = "has feedback on its pull request to approve"
    titles = join_truncated([card.title for card in cards])
    _announce(mission, f"feedback:{cards[0].source}", Notice.Kind.NEEDS_YOU, what, titles)


def announce_status(mission: Mission) -> None:
    """Tell of the status that has just been set, if the mission has ended, or stands still and nobody knows."""
    if mission.has_ended:
        _announce_end(mission)
    elif _stands_still_unnoticed(mission):
        key = f"{mission.status}:{mission.decisions.count()}"  # so it is news again only after another decision
        _announce(mission, key, Notice.Kind.NEEDS_YOU, f"is {mission.status}", mission.status_message)


def announce_waiting_branch(mission: Mission, move: BranchMove) -> None:
    """Tell of a move that has been failing for a while. Once, however long that lasts."""
    body = f"The branch {mission.branch} waits for {move.waits_for}. The mission goes on by itself once that is back."
    _announce(mission, f"branch:{move.pk}", Notice.Kind.NEEDS_YOU, "can't move its branch", body)


def _announce_end(mission: Mission) -> None:
    kind = Notice.Kind.FAILED if mission.status == MissionStatus.FAILED else Notice.Kind.ENDED
    what = "is cancelled" if mission.status == MissionStatus.CANCELLED else f"has {mission.status}"
    done = mission.cards.filter(state=CardState.DONE).count()
    body = f"Cards done: {done}, on the branch {mission.branch}.\n{mission.status_message}"
    _announce(mission, f"{mission.status}:{mission.ended_at}", kind, what, body)


def _stands_still_unnoticed(mission: Mission) -> bool:
    """Whether it has paused itself, or waits for something that has no notice of its own."""
    if mission.status == MissionStatus.PAUSED:
        return mission.pause_cause != PauseCause.PERSON
    if mission.status != MissionStatus.WAITING or mission.awaits_plan_approval:
        return False
    questions = Question.objects.unanswered().filter(mission=mission)
    follow_ups = TaskCard.objects.undecided_follow_ups().filter(mission=mission)
    return not (questions.exists() or follow_ups.exists())


def _announce(mission: Mission, key: str, kind: Notice.Kind, what: str, body: str) -> None:
    title = f"{mission.title[:120]} (mission {mission.pk}) {what}"
    announce(f"mission:{mission.pk}:{key}", kind, title, body, mission.get_absolute_url())
