import socket

import pytest


def test_no_program_is_readied_where_there_is_another_interface(lab, connect, monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    before = dict(lab.env)

    with pytest.raises(pytest.fail.Exception, match="eth0"):
        connect("claude")

    assert lab.env == before
