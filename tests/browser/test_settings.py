from playwright.sync_api import expect

from tests.events import event


def test_staff_create_a_project_and_a_key_and_then_revoke_it(page, server):
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Name").fill("Made in Settings")
    page.get_by_role("button", name="Create project").click()
    page.get_by_role("button", name="Create key").click()
    page.get_by_role("button", name="Copy").click()
    key = page.evaluate("navigator.clipboard.readText()")

    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="Revoke").click()
    assert server.post(key, event("a")).status_code == 202

    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_contain_text("is revoked")
    assert server.post(key, event("b")).status_code == 401
