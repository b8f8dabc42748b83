from playwright.sync_api import expect

from tests.events import MONTH, event

DAY = 86_400


def test_a_spike_is_found_by_mouse_and_keyboard_and_its_view_saved(page, server):
    usual = [event(f"u{day}", at=day * DAY, tags={"tenant": "acme", "feature": "chat"}) for day in range(5)]
    spike = [event(f"s{n}", at=3 * DAY + n, tags={"tenant": "<b>t07", "feature": "summarize"}) for n in range(40)]
    server.post(server.manage("create_key", "explored"), usual + spike).raise_for_status()
    server.settle()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/explore?project=explored&month={MONTH}")
    rows, first_dimension = page.locator("tbody tr"), page.get_by_label("by", exact=True)

    first_dimension.select_option("tag:tenant")
    expect(rows).to_have_count(2)
    page.get_by_label("and by").select_option("tag:feature")
    expect(rows.first).to_contain_text("summarize")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.go_back()
    expect(page.get_by_label("and by")).to_have_value("")

    page.get_by_label("Show").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Requests")).to_be_visible()
    expect(page.get_by_label("Show")).to_be_focused()

    page.get_by_role("button", name="Wed 19 Aug 2026").focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator(".bar-menu")).to_contain_text("Tue 18 Aug 2026: 41")
    page.locator(".bar-menu").get_by_role("link", name="<b>t07").click()
    expect(page.locator(".headline")).to_have_text("40")
    expect(page.locator(".bar-links > *")).to_have_count(24)

    page.get_by_text("Saved views").click()
    page.get_by_label("Save this view as").fill("The spike")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("The spike")
    page.goto("/explore")
    page.get_by_text("Saved views").click()
    page.get_by_role("link", name="The spike").click()
    page.get_by_role("link", name="Open the requests").click()
    expect(page.get_by_role("heading", name="Logs")).to_be_visible()
    expect(rows).to_have_count(40)
