"""Past a limit comes a refusal that names it."""

import os
import socket
from contextlib import ExitStack

import pytest

from tests.support.lab import wait_for
from tests.support.missions import DONE, WRITE, first

HUGE = "truncate --size=101MB 'big\nfile.bin'"


@pytest.mark.slow
def test_an_experiments_huge_change_is_invalid_and_the_next_agent_is_told_why(lab):
    lab.experiment(f"echo 1 > value.txt; rm -f old.txt; test {{iter}} = 2 || {HUGE}", n=2)
    lab.commit({"old.txt": "old"})
    refused, kept = lab.run()
    assert (refused["outcome"], kept["outcome"], lab.kept_paths()) == ("invalid", "merged", ["old.txt", "value.txt"])
    assert "101,000,007 bytes, and the limit is 100,000,000. The largest is big\nfile.bin" in refused["notes"]
    assert "the limit is 100,000,000" in lab.artifact(2, "prompt.md")
    assert not (lab.folder / "iter-0001/changes.diff").exists()


@pytest.mark.slow
def test_a_cards_huge_change_goes_back_to_its_worker(bridge):
    assert bridge.run(f"{first(HUGE, 'true')}; {WRITE}; {DONE}") == "completed"
    assert (bridge.ends()[:2], bridge.landed()) == (["work failed", "work complete"], {"a.txt": "2"})
    assert "the limit is 100,000,000" in bridge.file(2)


@pytest.mark.slow
def test_a_body_that_is_too_large_is_refused_before_it_is_sent_or_as_it_comes(serve):
    server = serve()
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        head = f"POST /sign-in/ HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\nContent-Length: {10**10}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(12) == b"HTTP/1.1 413"
    reply = server.http.post("/api/v1/missions", content=iter([b" " * 1_000_000] * 3))
    assert (reply.status_code, "over 2,621,440 bytes" in reply.json()["detail"]) == (413, True)
    assert server.http.post("/api/v1/missions", content=b"{}".rjust(2_621_440)).status_code == 422


def test_a_huge_program_is_refused_before_any_agent(lab):
    lab.experiment("touch $OUT/ran")
    (lab.folder / "program.md").write_text("x" * 4_000_001)
    assert "program.md: it has 4,000,001 bytes, and the limit is 4,000,000" in lab.pawl("run", "x", code=1).stderr
    assert not (lab.out / "ran").exists()


@pytest.mark.slow
def test_stalled_downloads_hold_up_neither_other_requests_nor_the_servers_end(lab, serve):
    lab.experiment(n=1)
    lab.run()
    content = os.urandom(12_000_000)  # more than the kernel's buffers take
    (lab.folder / "iter-0001/agent.stdout").write_bytes(content)
    server = serve()
    path = f"/api/v1/attempts/{wait_for(lambda: server.get('attempts')['items'])[0]['id']}/files/agent.stdout"
    with ExitStack() as stack:
        stalled = [stack.enter_context(server.http.stream("GET", path)) for _ in range(40)]
        assert server.http.get("/healthz").status_code == 200
        assert stalled[0].read() == content
        server.process.terminate()
        server.process.wait(30)
    assert "Traceback" not in server.log.read_text()
