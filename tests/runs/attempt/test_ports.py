"""Each checkout has ten ports of its own."""

import socket

import pytest

from runs.git.slots import Slot
from runs.process import ports


def test_no_block_is_given_twice_until_it_is_released(tmp_path):
    first, second = (ports.reserve(bytes(tmp_path)) for _ in range(2))
    assert abs(first.first - second.first) >= 10
    assert ports.reserve_again(first.first) is None
    first.release()
    second.release()
    again = ports.reserve_again(first.first)
    assert again
    again.release()


def test_a_block_with_a_port_in_use_is_passed_over(tmp_path):
    usual = ports.reserve(bytes(tmp_path))
    with socket.create_server(("127.0.0.1", usual.first + 9)):
        usual.release()
        other = ports.reserve(bytes(tmp_path))
    other.release()
    assert other.first != usual.first


@pytest.mark.slow
def test_a_teardown_after_a_crash_has_the_port_of_its_setup(lab):
    note = {"command": "echo $PAWL_PORT >> $OUT/$(basename $(dirname $PWD))"}
    lab.experiment("echo > $OUT/working; sleep 60", setup=note, teardown=note)
    runner = lab.spawn("run", "x")
    lab.noted("working")
    runner.kill()
    runner.wait()
    port = Slot(next(lab.home.glob("checkouts/*/agent-0"))).claim.port
    lab.pawl("clean", "x")
    assert lab.noted("agent-0").split() == [str(port), str(port)]
