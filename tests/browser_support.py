"""A page in Chromium, for tests marked `browser`. Import the fixture by name."""

import shutil
from urllib.parse import urlsplit

import pytest


@pytest.fixture
def chromium():
    """A Playwright page of 1280 by 800 pixels that reaches only files and this machine's loopback address.

    `page.errors` collects console errors and uncaught exceptions, and `page.blocked` refused URLs.
    """
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found)  # None is Playwright's own build
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.errors, page.blocked = [], []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.route(_is_remote, lambda route: (page.blocked.append(route.request.url), route.abort()))
        yield page
        browser.close()


def _is_remote(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https") and parts.hostname not in ("127.0.0.1", "localhost")
