"""A report, open in headless Chromium, with all that it logs or asks for kept."""

import shutil
from contextlib import contextmanager

import pytest

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextmanager
def opened(browser, report, **options):
    """Fails if the page logs an error, or asks for anything but files and its own data."""
    errors, requests = [], []
    with browser.new_context(offline=True, **options) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        yield page
    assert errors == []
    assert [url for url in requests if not url.startswith(("file:///", "data:", "blob:"))] == []
