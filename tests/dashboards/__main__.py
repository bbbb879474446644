"""Draw each dashboard in each situation, into screenshots/preview/. Run: make dashboards-preview"""

import argparse
import sys

from playwright.sync_api import sync_playwright

from tests.dashboards.addresses import ROOT, address, request
from tests.dashboards.history import prometheus_of_the_day
from tests.dashboards.simulated import AWKWARD
from tests.stack.processes import require

FOLDER = ROOT / "screenshots" / "preview"
SCREEN = {"width": 1440, "height": 800}
# This is what Grafana's docked menu leaves of that screen.
NARROW_SCREEN = {"width": 1140, "height": 800}
# Each monitor that is drawn, with a column and a slice of it to show.
DRAWN = {
    "classifier": ("channel", "channel"),
    "regression": ("age", ""),
    "assistant": ("question", "version"),
    "unlabelled": ("fuel", ""),
    "breach": ("message_chars", "product"),
    "outage": ("language", "product"),
    "drifting": ("language", ""),
}


def pictures():
    """Yield each picture's name, address and screen."""
    yield "fleet", address("fleet"), SCREEN
    yield "fleet-narrow", address("fleet"), NARROW_SCREEN
    yield (
        "overview-one_tenant",
        address("overview", monitor="one_tenant", slo=f"agreement:product={AWKWARD}"),
        SCREEN,
    )
    for monitor, (feature, of_slice) in DRAWN.items():
        yield f"overview-{monitor}", address("overview", monitor=monitor), SCREEN
        yield f"quality-{monitor}", address("quality", monitor=monitor, slice=of_slice), SCREEN
        yield f"feature-{monitor}", address("feature", monitor=monitor, feature=feature), SCREEN


def blank_page(browser):
    """Return a page that can draw a view."""
    page = browser.new_page()
    page.on("pageerror", lambda error: print(error, file=sys.stderr))
    page.goto((ROOT / "preview" / "index.html").as_uri())
    return page


def draw(page, prometheus, name, url, screen):
    """Save the first screen, and then the whole dashboard with every row opened."""
    page.set_viewport_size(screen)
    page.evaluate("draw", request(prometheus, url, opens_rows=False))
    page.screenshot(path=FOLDER / f"{name}.png")
    height = page.evaluate("draw", request(prometheus, url, opens_rows=True))
    page.set_viewport_size(screen | {"height": round(height)})
    page.screenshot(path=FOLDER / f"{name}-whole.png")
    print(FOLDER / f"{name}.png")


def main():
    """Draw the pictures that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="", help="draw only the pictures with this in their name")
    part = parser.parse_args().part
    chromium = require(("chromium", "google-chrome"), "apt-get install chromium")
    with prometheus_of_the_day() as (prometheus, _), sync_playwright() as playwright:
        page = blank_page(playwright.chromium.launch(executable_path=chromium))
        for name, url, screen in pictures():
            if part in name:
                draw(page, prometheus, name, url, screen)


if __name__ == "__main__":
    main()
