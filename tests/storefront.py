"""A small published shop, built by hand, and a real server and browser for it."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from recsys.config.load import ConfigFile
from recsys.pipeline.artefacts import Artefacts
from recsys.serving import publishing
from recsys.serving.connect import open_store
from recsys.serving.records import Alternative, Listing, Origin
from tests import rooms

WIDE, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)> armchair"
FORMULA = "=cmd() a/b?c#d&e armchair"
# Each title's place on one axis of style, and its price.
PIECES = {
    "sectional": (0, 1000),
    "far sectional": (30, 400),
    "coffee table": (0, 300),
    "cheap coffee table": (6, 100),
    "Café coffee table": (3, 200),
    SCRIPT: (0, 250),
    FORMULA: (2, 150),
    "far armchair": (30, 50),
    "draft armchair": (0, 10),
}


@dataclass
class Storefront:
    folder: Path
    settings: str = ""

    def __post_init__(self):
        self.folder.mkdir(exist_ok=True)
        self.path = self.folder / "recsys.toml"
        self.path.write_text(self.settings)
        self.config = ConfigFile(self.path).load()

    def publish(self, pipeline, listings, day=1, arm="main", **origin):
        origin = Origin(**{"recipe": "learned", "model": "m/1", "bundle": "b/1", "evaluation": "e/1"} | origin)
        with open_store(self.config) as store:
            draft = publishing.Draft(pipeline, date(2024, 3, day), origin, 0, None, {}, listings)
            version = publishing.load(store, draft)
            publishing.go_live(store, version, lambda live: [], arm=arm)
        return version.id

    def publish_alternatives(self, others, **options):
        found = [Alternative(other, 0.5, "why") for other in others]
        listings = [Listing(own, own, 1.0, found) for own in ("a", FORMULA)] + [
            Listing("a-red", "", None, variant_of="a")
        ]
        return self.publish("alternatives", listings, **options)

    def publish_rooms(self, pieces=PIECES, day=1):
        bundle, artefacts = rooms.bundle(pieces, "learned", unavailable=["draft armchair"]), Artefacts(self.config)
        Image.new("RGB", (60, 40), "red").save(self.folder / "red.png")
        photos = [str(self.folder / ("recsys.toml" if title == "far armchair" else "red.png")) for title in pieces]
        products = bundle.products.assign(photo=photos, hidden=bundle.products.id == "draft armchair")
        with artefacts.scratch() as scratch:
            replace(bundle, products=products).save(scratch / "multimodal")
            stored = artefacts.commit(f"bundle/{day}", scratch, "", {})
        room = rooms.stored_room(
            {"sectional": 1000.0, "coffee table": 300.0}, {"coffee table": {"cheap coffee table": 100.0}}
        )
        listings = [Listing(own, own, 1.0, assortments=[room] * (own == "sectional")) for own in pieces]
        return self.publish("assortments", listings, day, bundle=stored.id, variant="multimodal", currencies=("€",))

    def restock(self, *stocks):
        with open_store(self.config) as store:
            store.write_stocks(stocks)


@contextmanager
def served(config):
    """The address of a real `recsys serve`."""
    command = [sys.executable, "-P", "-m", "recsys", f"--config={config}", "serve", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            found = re.search(r"http://[\d.]+:\d+", line)
            assert found, line + server.stderr.read()
            yield found[0]
        finally:
            server.terminate()
            assert "Traceback" not in server.communicate()[1]


@dataclass
class Tab:
    page: object
    errors: list = field(default_factory=list)
    requests: list = field(default_factory=list)

    def assert_clean(self, *origins):
        """No error, no dialog, no request elsewhere, no broken photo, and no scrolling sideways."""
        self.page.wait_for_load_state("networkidle")
        assert self.errors == []
        assert [address for address in self.requests if not address.startswith(("data:", *origins))] == []
        assert self.page.evaluate("[...document.images].filter(i => i.complete && !i.naturalWidth).length") == 0
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"]


@contextmanager
def browser_tab(viewport):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is missing: `make services` installs it, or set CHROMIUM to its path"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab = Tab(browser.new_page(viewport=viewport, locale="en-US"))
        tab.page.on("console", lambda line: line.type in ("error", "warning") and tab.errors.append(line.text))
        tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
        tab.page.on("dialog", lambda dialog: (tab.errors.append(dialog.message), dialog.dismiss()))
        tab.page.on("request", lambda request: tab.requests.append(request.url))
        yield tab
