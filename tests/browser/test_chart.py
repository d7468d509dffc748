"""The chart draws paired gains, and follows the branch."""

import pytest
from playwright.sync_api import expect

from tests.support.kept import HandMadeRun

pytestmark = pytest.mark.slow
# uPlot is told of no height but through its data, and of no range but through its scale.
SPY = """
let Plot;
Object.defineProperty(window, "uPlot", {
  set: (given) => { Plot = given; },
  get: () => new Proxy(Plot, { construct: (target, args) => (window.drawn = new target(...args)) }),
});
"""


@pytest.fixture
def run(lab):
    return HandMadeRun(lab)


@pytest.fixture
def show(serve, page):
    def open_chart(points):
        page.add_init_script(SPY)
        page.goto(serve().link)
        page.locator("#experiment-1").get_by_role("link", name="x", exact=True).click()
        expect(page.locator("#chart")).to_have_attribute("data-points", str(points))
        return page.evaluate("drawn.data[1]")

    return open_chart


def test_drift_moves_no_point_and_each_kind_has_its_key(run, show, page):
    run.keep(a=15)
    run.noisy("discarded", -0.01, speed=0.7)  # its score is 29% below the best's
    run.noisy("discarded", 0.02, speed=1.5, evidence={"finding": "promising"})
    run.combine({3: {"b": 23}})
    assert show(5) == pytest.approx([100, 90, 90.9, 88.2, 88])
    expect(page.locator("#chart-legend")).to_contain_text("held")
    expect(page.locator("#chart-legend")).to_contain_text("combination")


def test_a_new_scorer_starts_a_line_of_its_own(run, show, page):
    run.keep(a=15)
    run.lab.experiment(objective={"unit": "us"})
    run.take_up_scorer(baseline=100_000, unit="us")
    run.record("merged", 90_000, 72_000, commit=run.commit(2, b=7), unit="us")
    assert show(3) == pytest.approx([100, 90, 80])
    expect(page.locator("#chart")).to_have_attribute("data-scorer-changes", "1")


def test_a_baseline_of_zero_is_drawn_with_every_interval_inside_the_plot(run, show, page):
    run.take_up_scorer(baseline=0)
    run.record("merged", 0, -29, {"gain": {"value": 29, "low": 9, "high": 49}}, commit=run.commit(1, a=1))
    assert show(2) == [0, -29]
    assert page.evaluate("drawn.scales.y.min") < -49
    expect(page.locator("#figures")).to_contain_text("29 better")


def test_a_log_axis_that_starts_just_below_a_power_of_ten_is_drawn(run, show, page):
    run.record("merged", 100, 0.155, commit=run.commit(1, a=1))
    assert show(2) == pytest.approx([100, 0.155])
    page.wait_for_function("() => drawn.axes[1]._values")
    assert 0.095 < page.evaluate("drawn.scales.y.min") < 0.1
    assert page.evaluate("drawn.axes[1]._values") == ["0.1", "0.3", "1", "3", "10", "30", "100"]


def test_an_open_page_follows_a_revert(run, show, page, look):
    run.keep(a=15)
    run.keep(b=15)
    run.noisy("discarded", 0)
    assert show(4) == pytest.approx([100, 90, 80, 80])
    run.revert(2)
    expect(page.locator("#figures")).to_contain_text("10.0% better")
    expect(page.locator("#chart-legend")).to_contain_text("not credited")
    assert page.evaluate("drawn.data[1]") == pytest.approx([100, 90, 80, 90])
    page.get_by_role("link", name="Receipt").click()
    expect(page.locator("#not-credited")).to_contain_text("Reverted")
    look()
