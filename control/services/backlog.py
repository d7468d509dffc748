"""Importing phase-golem's backlog as a plan that waits for approval."""

from dataclasses import dataclass
from pathlib import Path

import tomli_w

from control.models import Mission, Project, TaskCard, User
from control.models.cards import CardQuerySet, CardState, Origin
from control.models.progress import PlanState
from control.notifications.missions import announce_plan
from control.services import audit, missions, permissions
from runs.attempt.settings import PROJECT_FILE
from runs.card.settings.backlog import BACKLOG_FILE, BacklogChoice, choose, read_backlog
from runs.card.settings.definition import MAX_CARDS
from runs.card.settings.spec import CardSpec
from runs.errors import ConfigError, ConflictError
from runs.files.text import printable
from runs.toml_schema import validate


@dataclass(frozen=True)
class BacklogImport:
    mission: Mission | None  # None if nothing is proposed
    choice: BacklogChoice

    @property
    def words(self) -> str:
        count = len(self.choice.cards)
        proposed = "The backlog has nothing new to propose."
        if self.mission:
            cards = "1 card is" if count == 1 else f"{count:,} cards are"
            proposed = f"{cards} proposed, in the plan of mission {self.mission.pk}."
        return f"{proposed} {self.choice.held_words}".strip()


def import_backlog(project: Project, path: Path | None = None, *, by: User) -> BacklogImport:
    """Propose the items that are new. They join an earlier import's plan, if that still waits for approval."""
    permissions.require_operator(by)
    path = path.absolute() if path else Path(project.path, BACKLOG_FILE)
    items = read_backlog(path)
    earlier = _imported(project)
    waiting = project.missions.all().awaiting_plan_approval().filter(pk__in=earlier.values("mission")).first()
    choice = choose(
        items,
        imported=set(earlier.values_list("key", flat=True)),
        done={card.key for card in earlier.only("key", "state", "mission", "remainder") if card.has_landed_whole},
        in_plan=set(earlier.filter(mission=waiting, state=CardState.PROPOSED).values_list("key", flat=True)),
    )
    if not choice.cards:
        return BacklogImport(None, choice)
    if len(choice.cards) + (waiting.cards.count() if waiting else 0) > MAX_CARDS:
        raise ConfigError(f"a mission has at most {MAX_CARDS:,} cards. Split the backlog.", source=path)
    if waiting:
        _join(waiting, choice, path, by)
    return BacklogImport(waiting or _submit(project, choice, path, by), choice)


def _imported(project: Project) -> CardQuerySet:
    """The cards of earlier imports. What a cancelled mission never got to counts as new again."""
    cards = TaskCard.objects.filter(mission__project=project, origin=Origin.BACKLOG)
    return cards.exclude(mission__was_cancelled=True, state__in=(CardState.CANCELLED, CardState.PROPOSED))


def _submit(project: Project, choice: BacklogChoice, path: Path, by: User) -> Mission:
    def hold_for_approval(mission: Mission) -> None:
        _require_still_new(project, choice)
        mission.cards.update(state=CardState.PROPOSED, origin=Origin.BACKLOG)
        _propose_plan(mission, choice, path, by)
        mission.save()
        announce_plan(mission)

    goal = printable(f"Work off the backlog in {path.parent.name}/{path.name}. Each card is one of its items.")
    keys = {"title": f"The backlog of {project}"[:300], "goal": goal, "cards": choice.cards}
    source = Path(project.path, PROJECT_FILE)  # the cards are checked, so all that can be wrong is there
    return missions.submit(project, tomli_w.dumps(keys), by=by, source=source, on_created=hold_for_approval)


def _join(mission: Mission, choice: BacklogChoice, path: Path, by: User) -> None:
    specs = [validate(CardSpec, card, path) for card in choice.cards]
    with missions.acting_on(mission.pk, by) as mission:
        _require_still_new(mission.project, choice)
        if not mission.awaits_plan_approval:
            raise ConflictError(f"The plan of {mission} has just been decided on. Import again.")
        if clash := mission.cards.filter(key__in=[spec.key for spec in specs]).first():
            raise ConflictError(f"{mission} has a card {clash.key} of its own. Decide on its plan, then import again.")
        last = mission.last_position()
        proposed = {"mission": mission, "state": CardState.PROPOSED, "origin": Origin.BACKLOG}
        TaskCard.objects.bulk_create(
            TaskCard(position=position, **proposed, **TaskCard.columns(spec))
            for position, spec in enumerate(specs, last + 1)
        )
        _propose_plan(mission, choice, path, by)


def _require_still_new(project: Project, choice: BacklogChoice) -> None:
    """Take turns with any other import, and refuse if one has got in first."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    if set(_imported(project).values_list("key", flat=True)) & {card["key"] for card in choice.cards}:
        raise ConflictError("The backlog has just been imported. Its plan is in the Inbox.")


def _propose_plan(mission: Mission, choice: BacklogChoice, path: Path, by: User) -> None:
    state = mission.load_state()
    state.plan = PlanState.PROPOSED
    state.plan_summary = printable(f"Imported from {path.name}. {choice.held_words}".strip())
    mission.store_state(state)
    audit.record(by, "backlog.imported", mission, f"{len(choice.cards)} of the items in {path}")
