"""The Chromium on PATH, driven by Playwright, which then needs no browser of its own."""

import shutil
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium")
#: The pages are local files, and the browser is to reach nothing else.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if CHROMIUM is None:
        raise FileNotFoundError("chromium is not on PATH.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as it,
    ):
        yield it
