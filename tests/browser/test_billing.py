import json

from playwright.sync_api import expect

from tests.events import event


def test_an_overcharged_request_goes_through_a_bill_upload_to_a_copied_snippet(page, server):
    key = server.manage("create_key", "audited")
    calls = [event(name, 1000, 0, 100_000, provider="a-relay", user="pat") for name in ("honest", "greedy")]
    assert server.post(key, calls).status_code == 202
    bill = "\ufeffAugust\nRef;Betrag\nhonest;0,023\ngreedy;0,203\nnever-seen;0,2\n".encode()

    page.get_by_role("link", name="Billing").click()
    page.get_by_role("link", name="Import a bill").click()
    page.get_by_label("Bill", exact=True).set_input_files(
        {"name": "august.csv", "mimeType": "text/csv", "buffer": bill}
    )
    page.get_by_label("Project").select_option("audited")
    page.get_by_label("Provider").fill("a-relay")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("alert")).to_contain_text("No column is known")
    page.get_by_label("Id column").select_option("Ref")
    page.get_by_label("Cost column").select_option("Betrag")
    page.get_by_role("button", name="Preview").click()
    preview = page.get_by_role("region", name="Is this your bill?")
    expect(preview).to_contain_text("$0.43")
    expect(preview).to_contain_text("2 of the first 3")
    page.get_by_label("Rate").fill("2")
    expect(preview).to_be_hidden()
    page.get_by_label("Rate").fill("")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()

    expect(page.get_by_role("region", name="Rows with no request")).to_contain_text("never-seen", timeout=30_000)
    page.get_by_role("link", name="See the differences").click()
    expect(page.get_by_role("row", name="Difference +$0.18")).to_be_visible()
    page.get_by_role("link", name="Cache reads charged as plain input").click()
    page.get_by_role("link", name="2026-08-15").click()
    page.get_by_role("button", name="Copy snippet").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "`greedy`" in copied and "billed 0.203 USD rather than 0.023 USD" in copied and "pat" not in copied

    page.get_by_label("Language").select_option("中文")
    expect(page.locator("#snippet-text")).to_contain_text("实收 0.203 USD")


def test_rows_ticked_in_logs_are_downloaded_as_one_snippet(page, server):
    server.post(server.manage("create_key", "ticked"), [event(name) for name in ("one", "two", "three")])
    page.goto("/logs?project=ticked")
    page.get_by_label("Pick one").check()
    page.get_by_label("Pick three").check()
    page.get_by_role("button", name="Support snippet").click()
    page.get_by_label("Format").select_option("JSON")
    expect(page.locator("#snippet-text")).to_contain_text('"question"')
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert {call["request_id"] for call in json.loads(download.value.path().read_text())["requests"]} == {
        "one",
        "three",
    }


def test_on_a_phone_the_money_is_in_sight_and_a_removed_bill_leaves_billing_by_itself(page, server, tmp_path):
    provider = "a-relay-with-a-rather-long-name.example.com"
    server.post(server.manage("create_key", "phone"), [event("dear", provider=provider)])
    server.settle()
    (file := tmp_path / "phone.csv").write_text("id,cost\ndear,123456.78")
    server.manage("import_bill", file, "--project", "phone", "--provider", provider)
    page.set_viewport_size({"width": 390, "height": 2000})
    page.goto("/billing?project=phone&month=2026-08")
    for region in (f"Causes for {provider}", "Imported bills"):
        expect(page.get_by_role("region", name=region).get_by_text("$123,456.78").last).to_be_in_viewport(ratio=1)

    page.get_by_role("link", name="phone.csv").press("Enter")
    expect(page.get_by_role("link", name="dear")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove").press("Enter")
    page.wait_for_url("**/billing?project=phone&month=2026-08")
    expect(page.get_by_text("$123,456.78")).to_have_count(0, timeout=60_000)
