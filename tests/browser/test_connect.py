"""The recipes themselves are run in tests/dashboard/test_connect_recipes.py."""

from playwright.sync_api import expect

from tests.events import event


def test_the_page_waits_for_its_own_key_and_leads_to_the_receipt(page, server):
    other_app = server.manage("create_key", "connect & co")
    page.goto("/connect#files")
    page.get_by_label("Project").select_option("connect & co")
    expect(page.locator("#files-command")).to_contain_text("--project 'connect & co'")
    page.get_by_role("button", name="Make a key").click()
    expect(page.locator("#files-command")).to_contain_text("--project 'connect & co'")

    server.post(other_app, event("theirs", model="their-model"))
    server.settle()
    with page.expect_response("**/connect/arrival*"):
        expect(page.get_by_text("Waiting for a new request")).to_be_visible()
    server.post(page.locator("#key").text_content(), event("ours", model="our-model"))
    expect(page.get_by_role("status")).to_contain_text("It arrived: a call to our-model")
    page.get_by_role("link", name="See its receipt").click()
    expect(page.get_by_role("main")).to_contain_text("connect & co")


def test_a_key_is_shown_once_and_reloading_makes_no_other(page):
    page.goto("/connect#litellm")
    page.get_by_role("button", name="Make a key").click()
    expect(page.locator("#litellm-config")).to_contain_text(page.locator("#key").text_content())
    expect(page.locator("#curl-event")).to_be_hidden()
    page.reload()
    expect(page.locator("#litellm-config")).to_contain_text("YOUR_INGEST_KEY")
