"""Questions to agents whose work is on a worker that shares only PostgreSQL and a remote with the server."""

import pytest

from runs.files.lock import is_held
from tests.support.asking import PRICED, asked_or, codex_says
from tests.support.lab import wait_for
from tests.support.missions import DONE, WRITE, until

pytestmark = pytest.mark.slow


def test_a_missions_and_an_experiments_agents_answer_on_their_worker(lab, fleet):
    server = fleet.server
    fleet.join("one")
    slowly = f"echo $WORKER has $(cat a.txt); echo ran >> $OUT/ran; {until('go')}; echo Done."
    mission = fleet.submit(asked_or(slowly, f"{WRITE}; {DONE}"))
    priced = f"{asked_or('grep -q 200 value.txt || exit', 'echo 200 > value.txt')}; {codex_says('Higher.')}"
    server.post("routes", {"name": "cheap", "tier": "low", "agent": {"command": priced, "stdin": "prompt", **PRICED}})
    lab.experiment("", agent={"tier": "low"})
    wait_for(lambda: fleet.items("experiments"))
    server.post("experiments/1/start", {})
    fleet.until(f"missions/{mission}", status="completed")
    fleet.until("experiments/1", status="finished")

    asked = server.post("cards/1/ask", {"text": "Why?"}, code=201)
    fleet.until(f"inquiries/{asked['id']}", state="running", answer="one has 1")
    fleet.workers["one"].kill()
    fleet.workers["one"].wait()
    assert "went silent" in fleet.until(f"inquiries/{asked['id']}", state="failed")["note"]
    (lab.out / "go").touch()
    wait_for(lambda: not any(map(is_held, lab.base.glob("home-one/inquiries/*/run.lock"))))
    fleet.join("one")
    fleet.until(f"inquiries/{asked['id']}", state="answered", answer="one has 1\nDone.")
    assert lab.noted("ran") == "ran"

    [attempt] = fleet.items("attempts?experiment=1")
    asked = server.post(f"attempts/{attempt['id']}/ask", {"text": "Why?"}, code=201)
    fleet.until(f"inquiries/{asked['id']}", state="answered", answer="Higher.", route="cheap")
    assert server.get("experiments/1")["usage"]["usd"] == 2
