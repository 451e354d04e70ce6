import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.serving import api, original, rig, stores  # noqa: F401

CHROMIUM = Path("/usr/bin/chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 90_000  # The machine may be busy.


@pytest.fixture(scope="module")
def browser():
    """Per module, since only one Playwright can run at a time and the report's tests have one."""
    if not CHROMIUM.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Needs: apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def problems():
    """What went wrong in the browser. A test takes out what it expects."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def visit(browser, stores, problems):  # noqa: F811
    """Opens a path in a browser of its own, whose time zone is that of no store."""
    root, contexts = str(stores.base_url.join("/")), []

    def open_page(path, **options):
        contexts.append(browser.new_context(base_url=root, timezone_id="America/Denver", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda sent: sent.url.startswith(root) or problems.append(sent.url))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
