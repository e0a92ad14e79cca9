"""Headless Chromium, one for a whole test file, and what every page must pass."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from tests.support import program

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "light"}
LAPTOP = {"viewport": {"width": 1280, "height": 800}, "color_scheme": "dark"}
_QUIET = "gpu quic background-networking component-update sync"
# Each window's own toolbar and address box would cost two thirds of its CPU time. Naming any
# feature replaces Playwright's list, so the last two lines repeat what matters of that.
_UNWANTED = """
    WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup InitialWebUI WebUIReloadButton
    SpareRendererForSitePerProcess PreloadTopChromeWebUI
    MediaRouter DialMediaRouteProvider GlobalMediaControls OptimizationHints Translate LensOverlay
    HttpsUpgrades PaintHolding DestroyProfileOnBrowserClose AvoidUnnecessaryBeforeUnloadCheckSync
"""
# Asking after every key is slow, so Tabs come eight at a time, and those too many are dropped.
_TOWARDS = """control => {
    const there = control === document.activeElement;
    onkeydown = there ? null : key => !(key.key === "Tab" && control === document.activeElement);
    const behind = control.compareDocumentPosition(document.activeElement) === 4;
    return there ? "" : behind ? "Shift+Tab" : "Tab";
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """Not for a session: while it lives, no async test can run in its thread."""
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in _QUIET.split())]
        flags.append(f"--disable-features={','.join(_UNWANTED.split())}")
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens an address in a new profile. Its scripts must not fail, nor ask any other server."""
    contexts, faults = [], []

    def visit(url, device=PHONE):
        context = browser.new_context(**device, timezone_id="Europe/Paris", locale="en-GB")
        context.set_default_timeout(60_000)
        contexts.append(context)
        page, own = context.new_page(), (url.split("/status")[0], "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


def check_usable(page):
    """It fits the window, and axe-core finds nothing serious."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
    grave = (each for each in found if each["impact"] in ("serious", "critical"))
    assert [(each["id"], each["nodes"][0]["html"]) for each in grave] == []


def press(control, key="Enter"):
    """Work a control as somebody without a mouse would: Tab until it has the focus."""
    expect(control).to_be_visible()
    for _ in range(20):
        if not (towards := control.evaluate(_TOWARDS)):
            return control.page.keyboard.press(key)
        control.page.keyboard.press(towards + "+Tab" * 7)
    raise AssertionError(f"Tab never reaches {control}")
