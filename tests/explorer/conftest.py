import os
from importlib.util import find_spec

import pytest

from tests.explorer.browser import CHROMIUM, chromium


@pytest.fixture(scope="package")
def tab():
    """One tab for all the tests, as a new one costs more than most of them."""
    if CHROMIUM is None or find_spec("playwright") is None:
        give_up = pytest.fail if os.environ.get("PYRPART_REQUIRE_CHROMIUM") else pytest.skip
        give_up("Chromium or Playwright is not installed")
    with chromium() as browser:
        # Otherwise Playwright forces the light scheme, on frames too.
        yield browser.new_page(color_scheme="null")


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a saved page. The test fails if a script fails, or the browser blocks anything."""
    faults = []

    def note(fault):
        faults.append(str(fault))

    def visit(explorer, width=1200, height=800):
        tab.set_viewport_size({"width": width, "height": height})
        tab.goto(explorer.save(tmp_path / "tree.html").as_uri())
        return tab

    for event in ("pageerror", "console"):
        tab.on(event, note)
    yield visit
    for event in ("pageerror", "console"):
        tab.remove_listener(event, note)
    assert faults == []
