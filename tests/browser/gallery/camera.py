"""Taking one page four ways, laying the four on a sheet, and noting what went wrong meanwhile."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass

from playwright.sync_api import Error

WIDE, NARROW = 1440, 390
# How much of a long page is on the sheet. The light shots show its top, and the dark ones its end.
ROOM = {(WIDE, "light"): 960, (WIDE, "dark"): 560, (NARROW, "light"): 1532, (NARROW, "dark"): 1532}
SHEET = """<!doctype html>
<style>
  body {{ display: flex; align-items: start; gap: 12px; margin: 0; background: #888; }}
  div {{ display: grid; gap: 12px; }}
  img {{ object-fit: none; }}
</style>
<div>{}{}</div>{}{}
"""
CUT_OFF = """[...document.querySelectorAll(".card")]
  .filter((card) => card.scrollWidth > card.clientWidth + 1).map((card) => card.innerText.slice(0, 40))"""
SETTLED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@dataclass(frozen=True)
class Shot:
    name: str
    path: str
    then: Callable | None = None  # is given the page once it has loaded
    status: int = 200  # of the last answer, so of a form that `then` sends
    who: str = "owner"  # an account, or "" for a visitor


def press(button, **fields):
    """A `then` that fills in fields, by their names, and presses a button."""

    def then(page):
        for name, text in fields.items():
            page.locator(f"main [name={name}]").first.fill(text)
        with page.expect_response(lambda reply: reply.request.method == "POST"):
            page.get_by_role("button", name=button, exact=True).first.click()

    return then


def unfold(page):
    for summary in page.locator("main details:not([open]) > summary").element_handles():
        summary.click()


class Camera:
    def __init__(self, browser, folder, wanted):
        self.browser, self.folder, self.wanted = browser, folder, wanted or ("",)
        self.faults, self.paths = [], []
        self._table = browser.new_page(viewport={"width": WIDE + 2 * (NARROW + 12), "height": 480})
        (folder / "whole").mkdir(parents=True, exist_ok=True)

    def visit(self, site, server, shots):
        contexts = {}
        for shot in shots:
            if (name := f"{site}-{shot.name}").startswith(self.wanted):
                if shot.who not in contexts:
                    contexts[shot.who] = self._sign_in(server, shot.who)
                page = contexts[shot.who].new_page()
                faults = self._take(page, name, server.url, shot)
                page.close()
                print(name, *faults, sep="\n  ", flush=True)
                self.faults += [f"{name}: {fault}" for fault in faults]
        for context in contexts.values():
            context.close()
        if "Traceback" in (log := server.log.read_text()):
            self.faults.append(f"{site}: the server's log has a traceback:\n{log}")

    def _sign_in(self, server, who):
        context = self.browser.new_context(viewport={"width": WIDE, "height": 480}, reduced_motion="reduce")
        if who:
            context.request.get(server.lab.pawl("user", "add", who).stdout.split()[0])
        return context

    def _take(self, page, name, url, shot):
        faults, answers = [], []

        def on_response(reply):
            if reply.request.is_navigation_request() or reply.request.method == "POST":
                answers.append(reply.status)
            elif reply.status >= 400:
                faults.append(f"{reply.status} from {reply.url}")

        def on_console(message):
            if message.type == "error" and f"responded with a status of {shot.status}" not in message.text:
                faults.append(f"console: {message.text}")

        page.on("response", on_response)
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(f"script: {error}"))
        page.on("requestfailed", lambda request: faults.append(f"{request.failure} for {request.url}"))
        try:
            page.goto(url + shot.path, wait_until="networkidle")
            self.paths.append(page.url)  # a redirect is no visit to the page that gave it
            if shot.then:
                shot.then(page)
                page.wait_for_load_state("networkidle")
                page.wait_for_timeout(500)  # for what a socket then pushes
        except Error as error:
            faults.append(error.message)
        if answers[-1:] != [shot.status]:
            faults.append(f"answered {answers}, not {shot.status}")
        images = [self._shoot(page, name, width, scheme, faults) for width, scheme in ROOM]
        self._table.set_content(SHEET.format(*images))
        self._table.screenshot(path=self.folder / f"{name}.png", full_page=True)
        return list(faults)

    def _shoot(self, page, name, width, scheme, faults):
        page.set_viewport_size({"width": width, "height": 480})
        page.emulate_media(color_scheme=scheme)
        page.evaluate(SETTLED)
        if (over := page.evaluate("document.documentElement.scrollWidth") - width) > 0 and scheme == "light":
            faults.append(f"{over} px too wide at {width}")
        if scheme == "light":
            faults += [f"a card's edge cuts off {words!r} at {width}" for words in page.evaluate(CUT_OFF)]
        whole = page.screenshot(
            path=self.folder / f"whole/{name}-{width}-{scheme}.png", full_page=True, caret="initial"
        )
        end = "top" if scheme == "light" else "bottom"
        style = f"width: {width}px; max-height: {ROOM[width, scheme]}px; object-position: left {end}"
        return f'<img style="{style}" src="data:image/png;base64,{b64encode(whole).decode()}">'
