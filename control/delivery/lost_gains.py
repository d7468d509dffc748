"""Turning the watches in an experiment's folder into suggestions and notices, whoever ran them."""

from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from django.urls import reverse

from control.delivery import suggestions
from control.fleet.item_guard import ItemGuard
from control.models import Artifact, Experiment, Notice
from control.models.failures import BackgroundTask
from control.models.suggestions import SuggestionKind
from control.notifications.outbox import announce
from runs.experiment.records.folder import Folder
from runs.experiment.settings.as_mission import mission_keys
from runs.experiment.settings.config import load_config
from runs.experiment.watching import winning_back
from runs.experiment.watching.watch_file import Culprit, Watch, WatchVerdict, read_watches
from runs.experiment.watching.watch_text import verdict_words


class WatchReader:
    """Reads an experiment's watches whenever their file has changed."""

    def __init__(self) -> None:
        self._guard = ItemGuard(BackgroundTask.READ_WATCHES)
        self._seen: dict[int, object] = {}

    def take_in(self) -> None:
        stamps = _stamps()
        changed = [pk for pk, stamp in stamps.items() if self._seen.get(pk) != stamp]

        def read(experiment: Experiment) -> None:
            follow(experiment)
            self._seen[experiment.pk] = stamps[experiment.pk]

        self._guard.run_each(Experiment.objects.filter(pk__in=changed).select_related("project"), read)


def follow(experiment: Experiment) -> None:
    """Bring the Inbox in line with the last watch that gave a verdict. Safe to repeat."""
    watches = read_watches(experiment.folder)
    verdicts = [each for each in watches if each.verdict is not WatchVerdict.UNKNOWN]
    if verdicts and verdicts[-1].culprit:
        _propose(experiment, verdicts[-1], verdicts[-1].culprit)
    elif verdicts and verdicts[-1].holds:
        for key in {_key(experiment, each.culprit) for each in watches if each.culprit}:
            suggestions.withdraw(experiment.project, SuggestionKind.LOST_GAIN, key)
    _tell_of_trouble(experiment, watches)


def _propose(experiment: Experiment, watch: Watch, culprit: Culprit) -> None:
    folder = experiment.folder
    config = load_config(folder)
    suggestions.propose(
        experiment.project,
        SuggestionKind.LOST_GAIN,
        _key(experiment, culprit),
        title=winning_back.title(folder, culprit),
        brief=winning_back.brief(folder, watch, culprit),
        url=_page(experiment),
        definition=mission_keys(folder, config, watch.target) | {"pull_request": bool(experiment.pull_request)},
        card=winning_back.card_keys(folder, config),
    )


def _tell_of_trouble(experiment: Experiment, watches: list[Watch]) -> None:
    """Bad news that brings no suggestion is told once for each run of such watches."""

    def is_the_same_trouble(watch: Watch) -> bool:
        is_trouble = not (watch.holds or watch.culprit or watch.verdict is WatchVerdict.NOT_MERGED)
        return is_trouble and watch.verdict is watches[-1].verdict

    if in_a_row := list(takewhile(is_the_same_trouble, reversed(watches))):
        last = in_a_row[0]
        key = f"watch:{experiment.pk}:{in_a_row[-1].watched_at.timestamp()}"
        title = f"{experiment}: {verdict_words(last)}"
        announce(key, Notice.Kind.NEEDS_YOU, title, last.problem or "", _page(experiment))


def _key(experiment: Experiment, culprit: Culprit) -> str:
    return f"{experiment.branch}:{culprit.commit}"


def _page(experiment: Experiment) -> str:
    return f"{reverse('receipt', args=[experiment.pk])}#watches"


@cache
def _watches_file(root: str, name: str, flavor: str) -> Path:
    """Where an experiment keeps its watches. Making the path takes longer than looking at the file."""
    return Folder(Path(root), name, flavor).watches


def _stamps() -> dict[int, object]:
    """For each experiment that has watches, a value that differs whenever they do."""
    stamps: dict[int, object] = {}
    for pk, path, name, flavor in Experiment.objects.filter(remote="").values_list(
        "pk", "project__path", "name", "flavor"
    ):
        with suppress(OSError):
            about = _watches_file(path, name, flavor).stat()
            stamps[pk] = (about.st_mtime_ns, about.st_size)
    elsewhere = {each.mirror: each for each in Experiment.objects.exclude(remote="").select_related("project")}
    names = {each.source.watches.name for each in elsewhere.values()}
    for mirror, stamp in Artifact.objects.filter(folder__in=elsewhere, name__in=names).values_list("folder", "stamp"):
        stamps[elsewhere[mirror].pk] = stamp
    return stamps
