"""Finding a dear request in Logs, and coming back."""

import re

from playwright.sync_api import expect

from tests.events import MONTH, event


def test_filters_are_suggested_kept_and_match_the_figures_after_back(page, server):
    tenants = ({"tenant": f"t{n % 3}"} for n in range(180))
    events = [event(f"r{n}", 100 + n, at=n * 60, user=f"u{n}", tags=tags) for n, tags in enumerate(tenants)]
    server.post(server.manage("create_key", "working"), events).raise_for_status()
    server.settle()
    page.goto(f"/logs?project=working&month={MONTH}")
    summary, rows = page.locator(".summary"), page.locator("tbody tr")

    page.get_by_text("Add a filter").click()
    page.get_by_label("Tag", exact=True).fill("ten")
    expect(page.locator('#tag-values [value="tenant:"]')).to_be_attached()
    page.get_by_label("Tag", exact=True).fill("tenant:")
    expect(page.locator("#tag-values option")).to_have_count(3)
    page.get_by_label("Tag", exact=True).fill("tenant: t1 ")
    page.locator("[name=since]").fill("2026-08-15")
    page.locator("[data-time-of=since]").fill("12:15")
    page.keyboard.press("Enter")
    expect(summary).to_contain_text("55 requests")
    assert "month" not in page.url

    page.get_by_role("link", name="Cost", exact=True).click()
    page.get_by_text("Columns").click()
    page.get_by_role("checkbox", name="User").check()
    page.get_by_role("button", name="Show").click()
    expect(rows.first).to_contain_text("u178")
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(5)
    rows.last.get_by_role("link").first.click()
    page.locator(".crumb").get_by_role("link", name="Logs").click()
    expect(page.locator("tr:target")).to_contain_text("u16")
    page.get_by_role("link", name="Previous").click()
    expect(rows.first).to_contain_text("u178")

    page.get_by_text("Add a filter").click()
    page.get_by_label("Minimum input tokens").fill("278")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    page.go_back()
    expect(summary).to_contain_text("55 requests")
    expect(page.get_by_label("Minimum input tokens")).to_have_value("")
    page.locator("select[name=project]").select_option("")
    expect(page).to_have_url(re.compile("project=$"))
    page.go_back()
    expect(page.locator("select[name=project]")).to_have_value("working")


def test_a_suggested_tag_can_be_chosen_though_its_name_holds_a_colon(page, server):
    events = [event(f"pod{n}", tags={"k8s:pod": f"web:{n % 2}"}) for n in range(5)]
    server.post(server.manage("create_key", "pods"), events).raise_for_status()
    server.settle()
    page.goto("/logs?project=pods")
    page.get_by_text("Add a filter").click()
    page.get_by_label("Tag", exact=True).fill("k8s:pod:")
    expect(page.locator('#tag-values [value="k8s:pod:web:1"]')).to_be_attached()
    page.get_by_label("Tag", exact=True).fill("k8s:pod:web:1")
    page.keyboard.press("Enter")
    expect(page.locator(".summary")).to_contain_text("2 requests")
