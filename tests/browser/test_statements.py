from playwright.sync_api import expect

from tests.events import event


def test_record_an_invoice_and_close_by_keyboard(server, page):
    key = server.manage("create_key", "closing")
    server.post(key, [event("c1", 500_000, output=0, timestamp="2024-02-10T12:00:00Z", user="ada")]).raise_for_status()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/statements/2024-02/close")
    page.get_by_role("link", name="There is no invoice from anthropic").press("Enter")
    page.get_by_label("Amount").fill("1.05")
    page.get_by_label("Amount").press("Enter")
    page.get_by_role("button", name="Close February 2024 at $1.05").press("Enter")
    expect(page.locator(".result dd")).to_have_text("$1.05")
    expect(page.locator(".result dd")).to_be_in_viewport()
    page.get_by_role("link", name="User", exact=True).press("Enter")
    expect(page.get_by_role("row", name="ada").first).to_contain_text("$0.05")

    page.get_by_role("link", name="Invoices and closing").press("Enter")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reopen February 2024").press("Enter")
    page.get_by_role("link", name="Edit the invoice from anthropic").press("Enter")
    page.get_by_role("button", name="Remove").press("Enter")
    expect(page.locator(".result dd")).to_have_text("$1.00")
