"""A mission whose cards are screened into every band, and audited where they fall between the bars."""

from tests.support.lab import wait_for
from tests.support.missions import PASS, definition, first, says

_SAYS = "case $PAWL_CARD in sure) {sure};; fine) {fine};; flawed) {flawed};; bad) {bad};; esac # <b>cheap</b>"


def screened_mission():
    """`sure` skips the auditor, the screener sends back `bad` and the auditor `flawed`, and `mute` gets no figure."""
    screener = _SAYS.format(
        sure=says(p_defect=0.01),
        fine=says(p_defect=0.15),
        flawed=first(says(p_defect=0.4), says(p_defect=0.12)),
        bad=says(p_defect=0.8, feedback="It drops the <last> row."),
    )
    objects_once = first(says(verdict="RETRY", feedback="Untested."), PASS)
    auditor = f"case $PAWL_CARD in flawed) {objects_once};; *) {PASS};; esac"
    return definition(
        cards=["sure", "fine", "flawed", "bad", "mute"],
        auditor=auditor,
        roles={"screener": screener},
        screening={"accept_below": 0.05},
        limits={"max_attempts": 2},
    )


def run_on(server):
    """Submit it, and wait until all has landed but `bad`, about which a person is asked."""
    server.post("missions", {"project_id": 1, "definition": screened_mission()}, code=201)
    wait_for(lambda: server.get("missions/1")["status"] == "waiting", 120)
