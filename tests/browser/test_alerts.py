from playwright.sync_api import expect


def test_staff_add_change_and_remove_a_budget(page, server):
    server.manage("create_key", "budgeted")
    page.goto("/alerts?project=budgeted")
    page.get_by_role("link", name="Budgets", exact=True).click()
    expect(page.get_by_label("Tag name")).to_be_hidden()
    page.get_by_label("For", exact=True).select_option("One tag")
    page.get_by_label("Tag name").fill("team")
    page.get_by_label("User, model or tag value").fill("search")
    page.get_by_label("USD a month").fill("250")
    page.get_by_role("button", name="Add budget").click()
    row = page.get_by_role("listitem").filter(has_text="Tag team: search in budgeted")
    expect(row).to_contain_text("of $250.00")
    row.get_by_role("link", name="Change").click()
    page.get_by_label("Alert at").fill("50")
    page.get_by_role("button", name="Save").click()
    expect(row).to_contain_text("Alerts at 50%")
    row.get_by_role("link", name="Change").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("The budget is removed.")).to_be_visible()
    expect(row).to_have_count(0)
