"""Leaving each credited change out in turn. runs/scoring/ablation.py has the rule."""

from collections.abc import Callable
from functools import cache

from runs.errors import PawlError
from runs.experiment.picking.ablation_file import Ablation, Difference, OwnShare, ablation_file, pick_command
from runs.experiment.picking.checks import SetChecks, open_checks
from runs.experiment.picking.subsets import Subsets, open_subsets
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Record
from runs.experiment.results.credit import Credit
from runs.experiment.results.credit_text import attempts_words
from runs.experiment.results.measurement import require_credit, require_state
from runs.experiment.settings.config import load_config
from runs.files import documents, journal
from runs.scoring.ablation import ChangeSet, Findings, ablate
from runs.scoring.comparison import Comparison


def run_ablation(
    folder: Folder, must_stop: Callable[[], bool], warn: Callable[[str], None], tell: Callable[[str], None]
) -> Ablation:
    """Measure, and save the result. The caller holds the measurement's lock. `tell` hears what is being measured."""
    config = load_config(folder, warn)
    state = require_state(folder)
    credit = require_credit(folder, state)
    with (
        open_subsets(folder, credit) as subsets,
        open_checks(folder, config, state, credit, must_stop, warn) as checks,
    ):
        if fault := checks.fault(credit.tip):
            raise PawlError(f"{folder.branch} fails its checks as it is. Mend that, then try again: {fault}")
        if credit.has_others_work and (fault := checks.fault(credit.without)):
            raise PawlError(f"Others' work on {folder.branch} needs Pawl's changes, so there is no baseline: {fault}")
        tell("Measuring all the changes against none.")
        whole = checks.compare(credit.tip, credit.without)
        findings = _leave_out_in_turn(credit, subsets, checks, whole, tell)
        measurement = checks.as_measurement(credit.tip, credit.without, whole)
    summaries = {record.iter: record.summary for record, _ in journal.read(folder.journal, Record)}
    changes = [
        OwnShare(
            iter=number,
            summary=summaries.get(number, ""),
            worth=weighed.worth,
            needs=[each for each, other in findings.changes.items() if number in other.needed_by],
            needed_by=sorted(weighed.needed_by),
            **dict(Difference.of(weighed.comparison, whole)) if weighed.comparison else {},
        )
        for number, weighed in findings.changes.items()
    ]
    proposed = subsets.in_order(findings.proposed)
    ablation = Ablation(
        whole=measurement,
        changes=changes,
        proposed=proposed,
        command=pick_command(folder, proposed),
        loss=Difference.of(findings.loss, whole) if findings.loss else None,
    )
    documents.save(ablation_file(folder), ablation)
    return ablation


def _leave_out_in_turn(
    credit: Credit, subsets: Subsets, checks: SetChecks, whole: Comparison, tell: Callable[[str], None]
) -> Findings:
    numbers = subsets.in_order(change.iter for change in credit.credited)
    everything = frozenset(numbers)
    whole_tree = subsets.tree_of(credit.tip)

    @cache
    def commit_with(kept: ChangeSet) -> str:
        """Empty if the others can't be taken out."""
        if not kept:
            return credit.without
        tree = subsets.taken_out(whole_tree, everything - kept)
        return subsets.to_check(tree, credit.tip) if tree else ""

    def works(kept: ChangeSet) -> bool:
        return bool(commit_with(kept)) and not checks.fault(commit_with(kept))

    def compare(more: ChangeSet, fewer: ChangeSet) -> Comparison:
        tell(f"Measuring without {attempts_words(sorted(more - fewer))}.")
        return checks.weigh(commit_with(more), commit_with(fewer), whole.gain.value)

    return ablate(numbers, whole, works, compare)
