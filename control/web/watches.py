"""The watches of an experiment's target, as its receipt shows them."""

from control.models import Experiment
from control.services import watches
from runs.experiment.watching.watch_file import Watch, WatchVerdict, read_watches
from runs.experiment.watching.watch_text import facts, verdict_words

_EARLIER_SHOWN = 30
_ICONS = {
    WatchVerdict.HOLDS: "done",
    WatchVerdict.LOST: "failed",
    WatchVerdict.NOT_MERGED: "pending",
    WatchVerdict.NO_GAIN: "failed",
    WatchVerdict.UNKNOWN: "unfinished",
}


def watches_context(experiment: Experiment) -> dict[str, object]:
    is_watching = watches.is_running(experiment)  # asked first, so that a watch which ends in between is shown
    shown = [_shown(watch) for watch in read_watches(experiment.folder)[::-1][: _EARLIER_SHOWN + 1]]
    return {"is_watching": is_watching, "last_watch": shown[0] if shown else None, "earlier_watches": shown[1:]}


def _shown(watch: Watch) -> dict[str, object]:
    return {"watch": watch, "icon": _ICONS[watch.verdict], "verdict": verdict_words(watch), "facts": facts(watch)}
