from playwright.sync_api import expect


def test_a_phone_in_chinese_signs_in_for_an_export_and_finds_its_way_by_keyboard(browser, server):
    context = browser.new_context(base_url=server.url, locale="zh-TW", viewport={"width": 390, "height": 800})
    page = context.new_page()
    page.goto("/api/v1/export/requests.csv?model=none")
    page.get_by_label("用户名").fill("admin")
    page.get_by_label("密码").fill(server.password)
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename.endswith(".csv")
    expect(page.get_by_role("heading", name="已登录")).to_be_visible()

    page.goto("/settings")
    page.get_by_role("button", name="English").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Projects")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_be_focused()

    page.get_by_label("Main").get_by_role("link", name="Savings").press("Enter")
    page.get_by_role("navigation", name="Savings").get_by_role("link", name="Compare").press("Enter")
    expect(page.locator(".masthead [aria-current]")).to_have_text(["Savings", "Compare"])
    for link in page.locator(".masthead a:visible").all():
        expect(link).to_be_in_viewport(ratio=1)
    context.close()
