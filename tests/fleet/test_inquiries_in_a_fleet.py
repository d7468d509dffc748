"""Questions to agents whose work is on a worker that shares only PostgreSQL and a remote with the server."""

import pytest

from tests.support.asking import PRICED, asked_or, codex_says
from tests.support.lab import wait_for
from tests.support.missions import DONE, WRITE, until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fleet", ["40s"], indirect=True)
def test_a_missions_and_an_experiments_agents_answer_on_their_worker(lab, fleet):
    server = fleet.server
    fleet.join("one")
    slowly = f"echo $WORKER has $(cat a.txt); echo ran >> $OUT/ran; {until('go')}; echo Done."
    mission = fleet.submit(asked_or(slowly, f"{WRITE}; {DONE}"))
    priced = f"{asked_or('grep -q 200 value.txt || exit', 'echo 200 > value.txt')}; {codex_says('Higher.')}"
    lab.experiment(priced, agent=PRICED)
    wait_for(lambda: fleet.items("experiments"))
    server.post("experiments/1/start", {})
    fleet.until(f"missions/{mission}", status="completed")
    fleet.until("experiments/1", status="finished")

    asked = server.post("cards/1/ask", {"text": "Why?"}, code=201)
    fleet.until(f"inquiries/{asked['id']}", state="running", answer="one has 1")
    fleet.workers["one"].kill()
    fleet.workers["one"].wait()
    (lab.out / "go").touch()
    fleet.join("one")
    fleet.until(f"inquiries/{asked['id']}", state="answered", answer="one has 1\nDone.")
    assert lab.noted("ran") == "ran"

    [attempt] = fleet.items("attempts?experiment=1")
    asked = server.post(f"attempts/{attempt['id']}/ask", {"text": "Why?"}, code=201)
    fleet.until(f"inquiries/{asked['id']}", state="answered", answer="Higher.")
    assert server.get("experiments/1")["usage"]["usd"] == 2
