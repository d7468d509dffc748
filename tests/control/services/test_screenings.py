"""The comparison of screeners' figures with auditors' verdicts."""

import json

import pytest
from django.utils import timezone

from control.models import Mission, Project
from control.services import screenings
from control.services.calibration import Price, ScreenedChange, compare


def change(p_defect, verdict=None, audit_usd=1.0):
    return ScreenedChange("s", p_defect, Price(0.1), verdict, (Price(audit_usd),) if verdict else ())


def by_name(tallies):
    return {tally.name: tally for tally in tallies}


@pytest.mark.parametrize(
    ("p_defect", "band"), [(0, "0 to 0.02"), (0.0999, "0.05 to 0.1"), (0.1, "0.1 to 0.2"), (1, "0.9 to 1")]
)
def test_a_figure_falls_in_one_band(p_defect, band):
    assert [tally.name for tally in compare([change(p_defect), change(None)]).bands if tally.screened] == [band]


def test_a_bar_counts_what_it_would_have_decided_and_keeps_the_unaudited_apart():
    changes = [change(0.01), change(0.03, "passed"), change(0.08, "sent_back", 2), change(0.1, "passed")]
    report = compare([*changes, change(0.5, "passed"), change(1), change(None, "sent_back")])
    below = by_name(report.accept_bars)["0.1"]
    assert (below.audited, below.sent_back, below.not_audited, below.audit_usd) == (2, 1, 1, 3)
    above = by_name(report.reject_bars)["0.5"]
    assert (above.audited, above.passed, above.not_audited, above.audit_usd) == (1, 1, 1, 1)
    assert (report.total.screened, report.total.no_figure, report.total.sent_back) == (7, 1, 1)


@pytest.mark.parametrize(
    ("sent_back", "audited", "interval", "is_few"),
    [(0, 0, None, True), (0, 10, (0, 0.2775), True), (10, 10, (0.7225, 1), True), (10, 100, (0.0552, 0.1744), False)],
)
def test_a_share_of_few_audits_has_a_wide_interval(sent_back, audited, interval, is_few):
    total = compare([change(0.1, "sent_back" if n < sent_back else "passed") for n in range(audited)]).total
    assert total.interval == pytest.approx(interval, abs=1e-4)
    assert total.has_few_audits is is_few


def add_card(path, model, *attempts):
    """Each attempt is its kind, its outcome and a screener's figure."""
    project = Project.objects.get_or_create(path=path)[0]
    mission = Mission.objects.create(project=project)
    card = mission.cards.create(key="a", written="{}")
    now = timezone.now()
    packet = json.dumps({"agent": {"preset": "claude", "model": model}})
    for number, (kind, outcome, p_defect) in enumerate(attempts):
        columns = {"kind": kind, "outcome": outcome, "evidence": {"p_defect": p_defect}, "packet": packet}
        mission.attempts.create(card=card, number=number, route="r", usd=1, started_at=now, dealt_at=now, **columns)
    return project


def test_a_figure_is_paired_only_with_the_audits_of_its_own_commit(db):
    work = ("work", "complete", None)
    passes, objects, mumbles = (("review", outcome, None) for outcome in ("complete", "retry", "unclear"))
    first = add_card("/a", "small", work, ("screen", "complete", 0.9), work, passes)
    add_card("/a", "small", work, ("screen", "complete", 0.25), passes, mumbles, objects, work, ("screen", "", None))
    add_card("/b", "tiny", work, ("screen", "complete", 0.01), passes, ("land", "complete", None))

    report = screenings.report(screenings.ScreeningQuery(project=first.pk))
    bands = by_name(report.bands)
    assert report.total.screened == 2
    assert bands["0.9 to 1"].not_audited == 1
    assert bands["0.2 to 0.3"].sent_back == 1
    assert bands["0.2 to 0.3"].audit_usd == 3

    report = screenings.report(screenings.ScreeningQuery(screener="r: Claude Code, tiny"))
    assert (report.total.screened, report.total.passed) == (1, 1)
    assert list(by_name(report.screeners)) == ["r: Claude Code, small", "r: Claude Code, tiny"]
