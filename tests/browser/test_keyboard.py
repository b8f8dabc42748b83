"""What a mouse can do on the pages of requests, the keyboard can too."""

import re
import time

from playwright.sync_api import expect

from tests.events import MODEL, START, event

HAS_FOCUS_RING = "getComputedStyle(document.activeElement).outlineStyle !== 'none'"


def tab_to(page, selector):
    """Every stop on the way shows that it has the focus."""
    page.locator(selector).first.wait_for()
    for _ in range(100):
        page.keyboard.press("Tab")
        assert page.evaluate(HAS_FOCUS_RING)
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"Tab never reaches {selector}")


def test_projects_charts_and_receipts_are_reached_by_keyboard(page, server):
    at = int(time.time()) - START - 600
    keys = [server.manage("create_key", name) for name in ("keys-1", "keys-2", "keys-3")]
    server.post(keys[2], [event(f"typed-{n}", 5000, at=at + n, session_id="typed") for n in range(3)])
    server.settle()

    page.goto("/sessions?project=keys-1")
    tab_to(page, "select[name=project]")
    for key in ("ArrowDown", "ArrowDown", "Enter"):  # passing over a project does not open it
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("project=keys-3"))

    tab_to(page, ".sessions a")
    page.keyboard.press("Enter")
    tab_to(page, ".bar-links a")
    for key in ("ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".crumb")).to_contain_text("typed-1")

    page.goto("/?project=keys-3")
    tab_to(page, ".chart-legend button")
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name=MODEL)).to_have_attribute("aria-pressed", "false")
    tab_to(page, ".bar-links button")
    for key in ("Enter", "Escape"):
        page.keyboard.press(key)
    expect(page.locator(".bar-links button:focus")).to_have_count(1)
    for key in ("Enter", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(r"/logs\?project=keys-3&sort=spend&since="))
