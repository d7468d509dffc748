"""`pawl demo --agent`, with a real program."""

from tests.support.lab import wait_for
from tests.support.models import Say, Shell

HALVE = Shell("sed -i 's/for j in range(len/for j in range(i + 1, len/' pairs.py")


def test_the_demo_gives_a_real_program_three_attempts_and_no_mission(models, connect, serve):
    models.script(connect("claude"), HALVE, Say("Visit each pair once."))

    server = serve("demo", "--agent", "claude")

    wait_for(lambda: server.get("experiments/1")["status"] == "finished", timeout=100)
    attempts = server.get("attempts?experiment=1")["items"]
    assert [attempt["outcome"] for attempt in attempts] == ["merged", "noop", "noop"]
    assert server.get("missions")["count"] == 0
