"""Acting on a person's answer."""

from control.captain import fan_in
from control.captain.decision import PendingDecision
from control.captain.snapshot import OpenQuestion, QuestionKind, Snapshot
from control.models.cards import CardState
from control.models.missions import MissionStatus


def take_answer(snapshot: Snapshot) -> PendingDecision | None:
    ask = next((ask for ask in snapshot.asks if ask.choice), None)
    if ask is None:
        return None
    decision = PendingDecision.about(snapshot, ask.card, "answer")
    decision.answered = ask
    decision.say(f"{ask.by} answers “{ask.choice}”" + (f" on {decision.name}" if ask.card else ""))
    if ask.answer and ask.choice != "rework":
        decision.progress.answers.append(f"Asked: {ask.text[:1000]}\n{ask.by} answers: {ask.answer}")
    if ask.choice in ("cancel", "fail") and ask.card:
        decision.fate = CardState.FAILED if ask.choice == "fail" else CardState.CANCELLED
        decision.fenced += snapshot.tries_of.get(ask.card, [])
    elif ask.choice == "cancel":
        decision.status = MissionStatus.CANCELLED
    else:
        _carry_on(decision, ask)
    return decision


def _carry_on(decision: PendingDecision, ask: OpenQuestion) -> None:
    progress = decision.progress
    if ask.topic is QuestionKind.CHOOSE:
        fan_in.choose(decision, ask.choice, ask.by)
    elif ask.topic is QuestionKind.GUARDRAILS:
        progress.allowed |= progress.assessed
    elif ask.choice == "rework":
        decision.rework(f"{ask.by} sent it back.", ask.answer)
    elif ask.choice in ("approve", "accept"):
        progress.approved, progress.passes = progress.commit, decision.snapshot.definition.reviews(decision.spec)
        decision.toward_landing()
    elif ask.choice == "done":
        for strand in progress.strands:
            strand.state = "completed" if strand.id == ask.subject else strand.state
    elif ask.topic is QuestionKind.BUDGET:
        decision.course.grants += 1
    elif ask.topic is QuestionKind.EXHAUSTED:
        progress.forgive()
    else:
        progress.lost = progress.unclear = 0
