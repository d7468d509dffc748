"""Arguments are the beginnings of the sheets' names, such as `empty` or `full-mission`. With none, all are taken."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.browser.gallery import (
    arrivals,
    asking,
    card_steps,
    checks,
    conversations,
    empty,
    fleet,
    full,
    mornings,
    picking,
    pulls,
    receipts,
    screening,
    search,
    tiers,
    urlconf,
)
from tests.browser.gallery.camera import Camera
from tests.support.lab import need

FOLDER = Path("screenshots")
SITES = {
    "empty": empty.tour,
    "checks": checks.tour,
    "full": full.tour,
    "morning": mornings.tour,
    "search": search.tour,
    "receipts": receipts.tour,
    "arrivals": arrivals.tour,
    "asking": asking.tour,
    "picking": picking.tour,
    "steps": card_steps.tour,
    "screening": screening.tour,
    "pulls": pulls.tour,
    "tiers": tiers.tour,
    "conversations": conversations.tour,
    "fleet": fleet.tour,
}


def main(wanted):
    if not wanted:
        shutil.rmtree(FOLDER, ignore_errors=True)
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium-browser") or need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        camera, pages = Camera(browser, FOLDER, wanted), {}
        for site, tour in SITES.items():
            if not wanted or site in {name.partition("-")[0] for name in wanted}:
                with TemporaryDirectory(prefix="pawl-") as scratch, tour(Path(scratch)) as (server, shots):
                    camera.visit(site, server, shots)
                    if site == "full" and not wanted:
                        pages = urlconf.pages(server)
    faults = camera.faults
    if not wanted:
        faults += [f"{path}: no shot is of this page" for path in urlconf.missed(pages, camera.paths)]
    if not camera.paths:
        faults.append(f"No sheet's name begins with {' or '.join(wanted)}.")
    print(f"{len(camera.paths)} sheets are in {FOLDER}/, with {len(faults)} faults.", *faults, sep="\n")
    return bool(faults)


sys.exit(main(tuple(sys.argv[1:])))
