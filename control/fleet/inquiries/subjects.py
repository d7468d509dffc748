"""Whom a question about a card or an attempt goes to, and what that agent is told. Only here do runs differ."""

from dataclasses import dataclass

from control.fleet.inquiries.card_context import place_in_the_card
from control.models import Attempt, Experiment, Mission, Route, TaskCard
from runs.agents.budget import Budget
from runs.agents.transcript import read_transcript
from runs.attempt.agent import AgentNote
from runs.card.records.packet import Kind, Packet
from runs.errors import ConflictError
from runs.experiment.records.state import Record
from runs.experiment.settings.config import load_config
from runs.files import journal
from runs.files.text import excerpt, fenced, printable
from runs.inquiry.records import AskedAgent, AskedChange

_MOST_SECONDS = 10 * 60
_OUTPUT_BYTES = 200_000
_SAID_CHARS = 8000
_PROGRAM_BYTES = 50_000


@dataclass(frozen=True)
class InquirySubject:
    """An attempt that can be asked about."""

    attempt: Attempt
    agent: AskedAgent
    budget: Budget  # its run's
    seconds: float  # for an answer


def attempt_to_ask(card: TaskCard) -> Attempt:
    """The attempt that made the card's change, or else its latest work. Raises ConflictError if no agent has worked."""
    begun = card.attempts.filter(kind=Kind.WORK).exclude(dealt_at=None)
    if maker := begun.exclude(role="").maker_of(card.load_progress()):
        return maker
    if card.merges or begun.exists():
        raise ConflictError(f"No agent has worked on {card.key}, so there is none to ask.")
    raise ConflictError(f"No agent of Pawl's has started on {card.key}, so there is none to ask.")


def subject_of(attempt: Attempt) -> InquirySubject:
    """Raises ConflictError, with the reason, if there is no agent to ask or nothing left to ask it about."""
    if attempt.diff_lines and "changes.diff" not in attempt.files():
        raise ConflictError(f"The change of attempt {attempt.number} has been deleted, so it can't be asked about.")
    if attempt.experiment:
        return _of_an_experiment(attempt, attempt.experiment)
    assert attempt.mission
    return _of_a_mission(attempt, attempt.mission)


def route_of(attempt: Attempt) -> Route:
    """The route that it drew. Raises ConflictError if that has been removed."""
    if route := Route.objects.filter(name=attempt.route).first():
        return route
    raise ConflictError(f"The route {attempt.route} has been removed, so its agent can't be asked.")


def change_of(attempt: Attempt) -> AskedChange:
    if experiment := attempt.experiment:
        records = (record for record, _ in journal.read(experiment.folder.journal, Record))
        record = next((record for record in records if record.iter == attempt.number), None)
        base = (record and record.base) or experiment.best_commit or experiment.base_commit
        return AskedChange(commit=attempt.commit, tree=(record and record.tree) or "", base=base)
    packet = Packet.model_validate_json(attempt.packet)
    given = list(packet.work.values())  # what it read, or went on from
    return AskedChange(commit=attempt.commit or (given[0] if len(given) == 1 else ""), base=packet.base)


def background_of(attempt: Attempt) -> dict[str, str]:
    """The sections of the prompt that say what the agent was to do, and what it said."""
    if experiment := attempt.experiment:
        way = "lower" if experiment.direction == "min" else "higher"
        task = {
            "The objective": f"A {way} score from:\n\n{fenced(experiment.settings.get('scorer', ''))}",
            "The program": excerpt(experiment.folder.program, _PROGRAM_BYTES),
        }
    else:
        packet = Packet.model_validate_json(attempt.packet)
        task = {
            "The mission's goal": packet.goal,
            "The card": f"{packet.title}\n\n{packet.brief}",
            "Its acceptance": packet.acceptance,
            "Your part": f"You were the {attempt.role}, in the phase {attempt.phase}.",
        }
    said = _last_words(attempt)
    return task | {
        "What you said": fenced(said) if said else "",
        "Its summary": "" if attempt.summary in said else attempt.summary,
    }


def ending_of(attempt: Attempt) -> str:
    """How it ended, and what has become of its work."""
    return "\n\n".join([_outcome_of(attempt), *place_in_the_card(attempt)])


def _outcome_of(attempt: Attempt) -> str:
    if not attempt.outcome:
        return "It has no outcome yet, and what it has changed so far may be missing here."
    score = "" if attempt.score is None else f", with the score {attempt.score:g}"
    return f"{attempt.state}{score}: {attempt.notes}"


def _of_a_mission(attempt: Attempt, mission: Mission) -> InquirySubject:
    if attempt.role and not attempt.dealt_at:
        raise ConflictError(f"Attempt {attempt.number} hasn't started, so there is no agent to ask.")
    packet = Packet.model_validate_json(attempt.packet)
    if packet.agent is None:
        raise ConflictError(f"Attempt {attempt.number} ran no agent, so there is none to ask.")
    agent = AskedAgent(
        settings=packet.agent,
        branch=packet.branch,
        workdir_var=packet.agent.workdir_var or "PAWL_WORKDIR",
        checkout=packet.checks.checkout,
        number=packet.attempt,
        variables={
            "PAWL_CARD": packet.card,
            "PAWL_LANE": packet.lane,
            "PAWL_STEP": packet.card_step,
            "PAWL_ATTEMPT": str(packet.attempt),
        },
    )
    return InquirySubject(attempt, agent, mission.definition.limits, min(packet.budgets.seconds, _MOST_SECONDS))


def _of_an_experiment(attempt: Attempt, experiment: Experiment) -> InquirySubject:
    if attempt.includes:
        raise ConflictError(f"{attempt.title} ran no agent. Ask about one of the attempts that it holds.")
    folder = experiment.folder
    if not folder.config.exists():
        raise ConflictError(f"{folder.config}: it is gone, so there is no agent to ask.")
    config = load_config(folder)
    if config.agent.ladder and not attempt.route:
        raise ConflictError(f"{folder.config}: the agent of attempt {attempt.number} is no longer in it.")
    if attempt.route:
        config = config.model_copy(update={"agent": route_of(attempt).serving(config.agent.keys_over_a_route())})
    workspace = config.workspace_config(folder)
    agent = AskedAgent(
        settings=config.agent,
        branch=workspace.branch,
        workdir_var=workspace.workdir_var,
        checkout=workspace.checkout,
        held_out=list(workspace.held_out),
        number=attempt.number,
    )
    return InquirySubject(attempt, agent, config.budget, min(config.iteration.budget, _MOST_SECONDS))


def _last_words(attempt: Attempt) -> str:
    output = attempt.files().get("agent.stdout")
    if output is None:
        return ""
    note = attempt.agent_note or AgentNote()
    entries = read_transcript(output, note.reader(), last_bytes=_OUTPUT_BYTES)
    kind = "message" if note.format else "raw"
    return printable("\n\n".join(entry.text for entry in entries if entry.kind == kind)[-_SAID_CHARS:]).strip()
