"""Take real projects through an experiment and a mission: python -m tests.trial [PROJECT...]"""

import argparse
import sys
from contextlib import closing, nullcontext
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.trial.experiment import BAD, run_an_experiment
from tests.trial.mission import run_a_mission
from tests.trial.team import PROJECTS, Team
from tests.trial.truth import Truth

_COLUMNS = (
    "project",
    "minutes",
    "edited lines",
    "gains kept",
    "harvest",
    "receipt",
    "measured apart",
    "refused",
    "time",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.trial")
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=", ".join(PROJECTS))
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it to be looked at")
    args = parser.parse_args()
    faults = []
    _print_row(_COLUMNS)
    with nullcontext(args.keep) if args.keep else TemporaryDirectory(prefix="pawl-trial-") as scratch:
        for name in args.projects or PROJECTS:
            base = Path(scratch, name).absolute()
            base.mkdir(parents=True)
            with closing(Team(base, name)) as team:
                _print_row(_try(team))
                faults += [f"FAULT {name}: {fault}" for fault in team.faults]
    print(*faults, sep="\n")
    return bool(faults)


def _try(team):
    night = run_an_experiment(team)
    stopped = run_a_mission(team) + len(set(BAD) - set(night.kept))
    truth = Truth(team, night.start, night.kept)
    for name, gain in truth.of_each.items():
        print(
            f"  {name}: {truth.as_share(gain.size):.1%} ± {gain.reach:.1%}",
            "kept" if name in night.kept else "not kept",
            file=sys.stderr,
        )
        is_provable = gain.size - gain.reach > night.provable
        team.expect(name in night.kept or not is_provable, f"{name} was not kept, though it gains {gain.size:.1%}")
    claimed = night.receipt["measurement"]["share"]
    low, value, high = (truth.as_share(truth.kept.size + side * truth.kept.reach) for side in (-1, 0, 1))
    team.expect(claimed["low"] <= high and low <= claimed["high"], f"the receipt claims {claimed}")
    return (
        f"{team.project['title']} ({team.project['language']})",
        f"{night.first_kept_seconds / 60:.1f}",
        night.edited_lines,
        f"{len(truth.of_each.keys() & night.kept)} of {len(truth.of_each)}"
        + (", and the idle edit" if "idle" in night.kept else ""),
        f"{truth.kept.size / truth.offered.size:.0%}",
        f"{claimed['value']:.1%} ({claimed['low']:.1%} to {claimed['high']:.1%})",
        f"{value:.1%} ({low:.1%} to {high:.1%})",
        f"{stopped} of {2 * len(BAD)}",
        f"{_time_over_the_checks(night.records, truth):.2f}",
    )


def _time_over_the_checks(records, truth):
    """The time of the attempts that were scored, over one gate each and their runs of the scorer in a plain clone."""
    scored = [record for record in records if record.get("evidence")]
    runs = sum(len(record["samples"]) + len(record["evidence"]["incumbent_samples"]) for record in scored)
    taken = sum(
        (datetime.fromisoformat(record["ended_at"]) - datetime.fromisoformat(record["started_at"])).total_seconds()
        for record in scored
    )
    return taken / (len(scored) * truth.gate_seconds + runs * truth.scorer_seconds)


def _print_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    sys.exit(main())
