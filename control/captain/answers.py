"""Acting on a person's answer."""

from datetime import timedelta

from control.captain import fan_in, screening, stepping
from control.captain.decision import Action, PendingDecision
from control.captain.snapshot import MissionSnapshot, OpenQuestion
from control.models.cards import CardState
from control.models.missions import MissionStatus
from control.models.progress import LaneStatus
from control.models.questions import QuestionKind


def take_answer(snapshot: MissionSnapshot) -> PendingDecision | None:
    """Act on the first question that has been answered, if any has."""
    question = next((question for question in snapshot.questions if question.choice), None)
    if question is None:
        return None
    decision = PendingDecision.about(snapshot, question.card, Action.ANSWER)
    decision.answered = question
    decision.by = question.by
    on_card = f" on {decision.name}" if question.card else ""
    decision.say(f"{question.by} answers “{question.choice}”{on_card}")
    if question.answer and question.choice != "rework":
        decision.progress.answers.append(f"Asked: {question.text[:1000]}\n{question.by} answers: {question.answer}")
    if question.choice == "fail" and stepping.can_give_up(decision):
        stepping.give_up_as_answered(decision, question)
    elif question.choice in ("cancel", "fail") and question.card:
        decision.final_state = CardState.FAILED if question.choice == "fail" else CardState.CANCELLED
        decision.fenced += snapshot.attempts_of.get(question.card, [])
    elif question.choice == "cancel":
        decision.status = MissionStatus.CANCELLED
    elif question.kind is QuestionKind.CHECKS and question.choice == "proceed":
        _waive_checks(decision)
    elif question.kind in (QuestionKind.BUDGET, QuestionKind.DEADLINE, QuestionKind.ROUTE):
        _let_agents_start(decision, question)
    else:
        _let_it_go_on(decision, question)
    return decision


def _waive_checks(decision: PendingDecision) -> None:
    """Go on without the guards that the question was about or, if it was the canary's, despite its refusal."""
    state = decision.mission_state
    definition = decision.snapshot.definition
    if state.blind_guards:
        state.waived_guards += state.blind_guards
        state.blind_guards = []
    else:
        state.waived_checks = [definition.setup, definition.gate]


def _let_agents_start(decision: PendingDecision, question: OpenQuestion) -> None:
    """Give the mission more money or time, or its role's agent a new start. A route gets one as this is written."""
    state = decision.mission_state
    if question.kind is QuestionKind.BUDGET:
        state.grants += 1
    elif question.kind is QuestionKind.DEADLINE:
        state.deadline = decision.snapshot.now + timedelta(seconds=state.seconds_allowed)
    else:
        state.faults.pop(question.about.role, None)


def _pass_the_change(decision: PendingDecision, choice: str) -> None:
    """`accept` stands in for the auditor. Only `approve` is a person's word on the change itself."""
    progress = decision.progress
    if choice == "accept":
        progress.accepted = progress.commit
    else:
        progress.approved = progress.commit
        progress.requested_changes = []
    decision.toward_landing()


def _let_it_go_on(decision: PendingDecision, question: OpenQuestion) -> None:
    """Remove what held the card or the mission up."""
    progress = decision.progress
    if question.kind is QuestionKind.CHOOSE:
        fan_in.choose(decision, question.choice, question.by)
    elif question.kind is QuestionKind.GUARDRAILS:
        progress.allowed |= progress.assessed
    elif question.choice == "rework":
        progress.request_changes(question.by, question.answer)
        decision.rework(f"{question.by} sent it back.", question.answer)
    elif question.choice in ("approve", "accept"):
        _pass_the_change(decision, question.choice)
    elif question.choice == screening.OVERRULE:
        screening.overrule(decision)
    elif question.choice == "done":
        for lane in progress.lanes:
            if lane.id == question.about.lane:
                lane.state = LaneStatus.COMPLETED
    elif question.kind is QuestionKind.EXHAUSTED:
        progress.forgive()
    else:
        progress.lost = 0
        progress.unclear = 0
        progress.repeats = 0
