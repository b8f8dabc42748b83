"""The Sessions pages, on a phone."""

import pytest
from playwright.sync_api import expect

from tests.events import event


@pytest.fixture(scope="module", autouse=True)
def traffic(server):
    events = [event(f"idle-{n}", write=90_001, at=n * 900, session_id="idle " * 30) for n in range(3)]
    events.append(event("billed", session_id="idle " * 30, at=9000, billed_cost="0.0123456789"))
    events.append(event("fine", session_id="fine"))
    server.post(server.manage("create_key", "phone"), events).raise_for_status()
    server.settle()


def test_a_filter_is_added_and_removed_and_money_stays_in_view(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/sessions?project=phone")
    page.get_by_text("Add a filter").click()
    page.get_by_label("Prompt cache").select_option("expired")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_role("cell", name="2 of 4")).to_be_attached()
    page.get_by_label("Remove the filter Prompt cache: Expired").click()
    expect(page.locator("tbody tr")).to_have_count(2)

    def right_edge(cell):
        box = page.locator(f"tbody {cell}").last.bounding_box()
        return box["x"] + box["width"]

    assert max(right_edge("[data-place=money]"), right_edge("[data-heading=Lost]")) < 390
    page.get_by_role("link", name="idle").click()
    expect(page.get_by_role("region", name="Calls")).to_be_visible()
    assert max(right_edge("[data-place=money]"), right_edge("[data-heading=Lost]")) < 390
