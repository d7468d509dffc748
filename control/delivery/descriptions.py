"""The text of a run's pull request. Pawl keeps its own part up to date, and leaves what people write around it."""

from typing import NamedTuple

from control.delivery import follow_ups
from control.delivery.standing import Run
from control.models import Experiment, Mission, Suggestion, TaskCard
from control.models.cards import CardState
from control.models.step_outline import part_words
from control.models.suggestions import SuggestionKind
from control.models.totals import total_spend
from runs.experiment.results.receipt import make_receipt
from runs.experiment.results.receipt_text import as_text, title
from runs.files.text import fenced, printable
from runs.git.history import commits_between
from runs.git.messages import inert
from runs.git.repository import Repository
from runs.git.whereabouts import whereabouts
from runs.process.secrets import Secrets

_TITLE_CHARS = 250
_BODY_CHARS = 55_000  # GitHub takes 65,536, and people add their own
_BEGIN = "<!-- Pawl rewrites what stands between these two marks. -->"
_END = "<!-- The end of Pawl's part. -->"


class PullRequestText(NamedTuple):
    title: str
    body: str


def describe(run: Run, repository: Repository) -> PullRequestText:
    """What is on the branch now. Agents' and strangers' words are fenced, so they mention nobody and close nothing."""
    heading, parts = _of_mission(run, repository) if isinstance(run, Mission) else _of_experiment(run, repository)
    secrets = Secrets()
    body = "\n\n".join([_BEGIN, *as_many_as_fit([secrets.redact(part) for part in parts if part]), _END])
    heading = inert(" ".join(secrets.redact(heading).split()))  # a squash makes it a commit's subject
    return PullRequestText(heading[:_TITLE_CHARS], body)


def as_many_as_fit(parts: list[str], room: int = _BODY_CHARS) -> list[str]:
    """Whole parts only, since a fence that is cut would let its text out."""
    kept = []
    for part in parts:
        if len(part) < room:
            kept.append(part)
            room -= len(part) + 2
    if left_out := len(parts) - len(kept):
        kept.append(f"There is no room for {left_out} more. See the commits.")
    return kept


def rewritten(found: PullRequestText, written: PullRequestText | None, new: PullRequestText) -> PullRequestText:
    """`found` with Pawl's part renewed. `written` is what Pawl last gave, or None if an earlier release gave it all."""
    heading = new.title if written is None or found.title == written.title else found.title
    before, begin, rest = found.body.partition(_BEGIN)
    _, end, after = rest.rpartition(_END)
    if begin and end:
        return PullRequestText(heading, before + new.body + after)
    return PullRequestText(heading, new.body if written is None else f"{found.body}\n\n{new.body}".lstrip())


def _of_mission(mission: Mission, repository: Repository) -> tuple[str, list[str]]:
    issue = Suggestion.objects.filter(mission=mission, kind=SuggestionKind.ISSUE).first()
    cards = _on_the_branch(mission, list(mission.cards.filter(state=CardState.DONE, merges="")), repository)
    is_whole = all(card.has_landed_whole for card in mission.cards.exclude(remainder=""))
    opening = f"{'Closes' if is_whole else 'A part of'} {issue.url}" if issue else mission.definition.goal
    parts = [opening, *map(_of_card, cards)]
    if mission.warnings:
        parts.append("### Warnings about the checks\n\n" + fenced("\n".join(mission.warnings)))
    parts.append(f"Spent: {total_spend(mission=mission).words}.")
    results = [card.load_progress().result for card in cards if not card.source]
    own_title = results[0].title if len(results) == 1 and results[0] else ""
    return own_title or mission.title, parts


def _of_experiment(experiment: Experiment, repository: Repository) -> tuple[str, list[str]]:
    receipt = make_receipt(experiment.folder, repository, beyond=experiment.last_seen.get("target", ""))
    mends = _on_the_branch(experiment, list(follow_ups.cards_of(experiment).filter(state=CardState.DONE)), repository)
    text = fenced(printable(as_text(receipt))[: _BODY_CHARS - 5000])
    heading = title(experiment.name, receipt.headline)
    if receipt.is_all_on_target:
        heading = f"{experiment.name}: the target has its changes already"
    return heading, [text, *map(_of_card, mends)]


def _on_the_branch(run: Run, cards: list[TaskCard], repository: Repository) -> list[TaskCard]:
    """Those whose change is on the branch, and that no earlier pull request has taken to the target."""
    merged = commits_between(repository, run.base_commit, run.merged_commit) if run.merged_commit else []
    left_out = {"", *(commit.id for commit in merged)}
    cards = [card for card in cards if card.commit not in left_out]
    tip = repository.tip(run.branch) or run.base_commit
    found = whereabouts(repository, [card.commit for card in cards], run.base_commit, tip, run.shared_target)
    for card in cards:
        card.commit = found.get(card.commit, "")  # for the text alone
    return [card for card in cards if card.commit]


def _of_card(card: TaskCard) -> str:
    progress = card.load_progress()
    result = progress.result
    said = "\n\n".join(filter(None, (card.title, result.body or result.summary if result else "")))
    if card.remainder:
        fate = "has landed too" if card.has_landed_whole else "has not landed"
        part = part_words(card.spec, progress)
        said += f"\n\nThis is only a part of the card: {part}. The rest, {card.remainder}, {fate}."
    warning = f"\n\n**Warning:**\n\n{fenced(progress.tests_warning)}" if progress.tests_warning else ""
    screened = f"\n\nThis change was only {progress.screening_claim}." if progress.screening_claim else ""
    return f"### `{card.key}` ({card.commit[:10]})\n\n{fenced(said)}{screened}{warning}"
