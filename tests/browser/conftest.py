import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.lab import need

# The admin fades its links from one scheme's colour to the other's, and half-way they suit neither.
FADED = "Promise.allSettled(document.getAnimations().filter(a => a instanceof CSSTransition).map(a => a.finished))"


@pytest.fixture
def page():
    """A page in the system's Chromium that must end with no script error and no request to another host."""
    expect.set_options(timeout=30_000)
    browser_path = os.environ.get("CHROMIUM") or shutil.which("chromium-browser") or need("chromium")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def look(page):
    """Checks the page as it is with axe-core, in light and dark. A test that asks for this allows no console error."""
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def check():
        for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
            page.emulate_media(color_scheme=scheme)
            page.evaluate(FADED)
            found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False, **rules})
            serious = [each for each in found.response["violations"] if each["impact"] in ("serious", "critical")]
            assert [(scheme, each["id"], node["html"]) for each in serious for node in each["nodes"]] == []
        page.emulate_media(color_scheme="light")

    yield check
    assert errors == []


@pytest.fixture
def person(lab, page):
    """Signs somebody in, in a browser of their own, and opens a page. Ask for a server first."""
    faults = []

    def sign_in(name, path, role="operator", **options):
        own = page.context.browser.new_context(**options).new_page()
        own.on("pageerror", lambda error: faults.append(error))
        own.goto(lab.pawl("user", "add", name, "--role", role).stdout.split()[0] + f"?next={path}")
        return own

    yield sign_in
    assert faults == []
