import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.lab import need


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
