"""Opens pages in headless Chromium. A folder's conftest imports `chromium` and `visit` to use them."""

import shutil

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="module")
def chromium(needs):
    from playwright.sync_api import sync_playwright

    program = needs(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """`visit(path)` gives the open page. The test fails on any console error, dialog or request."""
    context, faults = chromium.new_context(offline=True), []

    def open_page(path, width=1366):
        page, address = context.new_page(), path.resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert faults == []
