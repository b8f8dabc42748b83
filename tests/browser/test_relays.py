import json

from playwright.sync_api import expect

from tests.relays import page as log_page
from tests.relays import relay_id, row


def test_a_relay_s_log_goes_through_an_upload_to_a_copied_message(page, server):
    server.manage("create_key", "relayed")
    log = json.dumps(log_page(row(0, cache_ratio=1, group_ratio=0.3), row(1, changes={"type": 1}))).encode()

    def upload(content):
        page.get_by_label("Log", exact=True).set_input_files({"name": "log.json", "mimeType": "", "buffer": content})
        page.get_by_label("Project").select_option("relayed")
        page.get_by_label("Relay", exact=True).fill("Greedy Relay")
        page.get_by_role("button", name="Import and audit").click()

    page.get_by_role("link", name="Billing").click()
    page.get_by_role("link", name="Import a relay's log").click()
    upload(b"id,cost\nr1,0.2\n")
    expect(page.get_by_role("alert")).to_contain_text("not a log of new-api, one-api or sub2api")
    upload(log)
    expect(page.get_by_role("main")).to_contain_text("Top-ups, which are not spend")
    expect(page.get_by_role("heading", name="Cache reads charged as plain input")).to_be_visible()
    page.get_by_role("button", name="Copy snippet").click()
    message = page.evaluate("navigator.clipboard.readText()")
    assert relay_id(0) in message and "16,200 quota" in message
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_text() == message
