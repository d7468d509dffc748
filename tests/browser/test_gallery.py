"""The sweep of `make screenshots` notices what it promises to."""

import pytest

from tests.browser.gallery import urlconf
from tests.browser.gallery.camera import Camera, Shot

pytestmark = pytest.mark.slow


def spoil(script):
    return lambda page: page.evaluate(script)


def test_each_kind_of_fault_is_named_and_so_is_each_page_without_a_shot(lab, serve, page, tmp_path):
    server, camera = serve(), Camera(page.context.browser, tmp_path / "sheets", ())
    shots = [
        Shot("sound", "/runs/"),
        Shot("status", "/cards/99/"),
        Shot("console", "/runs/", spoil("console.error('oops')")),
        Shot("request", "/runs/", spoil("fetch('/static/gone.css').then((reply) => reply.text())")),
        Shot("wide", "/runs/", spoil("document.body.style.minWidth = '400px'")),
        Shot("cut", "/runs/", spoil("document.querySelector('.card p').style.width = '500px'")),
    ]
    camera.visit("a", server, shots)
    found = "\n".join(camera.faults)
    assert "a-sound" not in found
    for words in (
        "a-status: answered [404]",
        "a-console: console: oops",
        "a-request: 404",
        "a-wide: 10 px",
        "a-cut: a card",
    ):
        assert words in found
    assert len(list((tmp_path / "sheets").glob("*.png"))) == len(shots)

    missed = set(urlconf.missed(urlconf.pages(server), camera.paths))
    assert {"/fleet/", "/fleet/routes/1/", "/join/1/", "/admin/", "/api/v1/docs"} <= missed
    assert not {"/runs/", "/cards/1/", "/healthz", "/sign-out/", "/api/v1/runs"} & missed
