"""Every page holds its shape with the longest names and the most extreme figures that an event may carry."""

import time
from urllib.parse import urlencode

from django.urls import URLResolver

from dashboard.urls import urlpatterns
from tests.events import START, event

PROJECT = "项目<b>" + "p" * 190
LONG, CHINESE, MARKUP = "W" * 200, "通义千问" * 50, '<img src=x onerror="alert(1)">'
PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
NOT_PAGES = ("api/", "logout", "connect/arrival")
OVERFLOW = "selector => [...document.querySelectorAll(selector)].some(box => box.scrollWidth > box.clientWidth)"

# The amounts that are broken over two lines, or that lie partly outside the screen or a box which clips them.
HIDDEN_MONEY = r"""() => {
  const hidden = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (text.parentElement.closest("pre, svg, .unseen") || !text.parentElement.checkVisibility()) continue;
    for (const amount of text.data.matchAll(/\$[\d,.]*\d/g)) {
      const range = new Range();
      range.setStart(text, amount.index);
      range.setEnd(text, amount.index + amount[0].length);
      const lines = new Set([...range.getClientRects()].map((part) => Math.round(part.bottom)));
      const { left, right } = range.getBoundingClientRect();
      let isCut = left < 0 || right > innerWidth;
      for (let box = text.parentElement; box; box = box.parentElement) {
        if (getComputedStyle(box).overflowX !== "visible") isCut ||= right > box.getBoundingClientRect().right + 1;
      }
      if (isCut || lines.size > 1) hidden.push(amount[0]);
    }
  }
  return hidden;
}"""


def awkward_events():
    at = int(time.time()) - START - 3600
    events = []
    for n, name in enumerate((LONG, CHINESE, MARKUP)):
        names = {"provider": name, "session_id": name, "thread": name, "user": name, "tags": {name: name}}
        events += [
            event(f"{n}{name}"[:200], 1, 0, 0, 0, at, billed_cost="0.0000000001", **names),
            event(f"huge-{n}", 9 * 10**7, 9 * 10**7, 0, 9 * 10**7, at + 1, billed_cost="98765.4321", **names),
            event(f"expired-{n}", 9 * 10**7, 9 * 10**7, 0, 1, at + 900, **names),
            event(f"unpriced-{n}", at=at + 901, model=name, status="incomplete", billed_cost="1", **names),
        ]
    inconsistent = {"prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 99}}
    return [*events, event("flags", at=at + 902, status="incomplete", billed_cost="7") | {"usage": inconsistent}]


def plain_routes(patterns):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from (f"{pattern.pattern}{route}" for route in plain_routes(pattern.url_patterns))
        elif not pattern.pattern.converters:
            yield str(pattern.pattern)


def test_no_page_overflows_or_hides_money_on_a_phone_or_a_laptop(page, server, tmp_path):
    key = server.manage("create_key", PROJECT)
    assert server.post(key, awkward_events()).json()["rejected"] == []
    server.settle()
    bill = tmp_path / f"{LONG}.csv"
    bill.write_text(f"request_id,cost\nhuge-0,98765.4321\n{LONG},0.5\n")
    server.manage("import_bill", bill, "--project", PROJECT, "--provider", LONG)

    ours = urlencode({"project": PROJECT})
    paths = [f"/{route}?{ours}" for route in plain_routes(urlpatterns) if not route.startswith(NOT_PAGES)]
    paths = [path for path in paths if page.request.get(path).status != 405]
    paths.append(
        f"/months/{time.strftime('%Y-%m', time.gmtime(time.time() - 3600))}/statement?{ours}&group_by=tag:{LONG}"
    )
    for listing, detail in (
        (f"/logs?{ours}&sort=spend&min_spend=90000", "/requests/"),
        (f"/logs?{ours}&flag=unpriced", "/requests/"),
        (f"/sessions?{ours}", "/sessions/"),
        (f"/billing?{ours}", "/billing/bills/"),
        ("/settings", "/settings/projects/"),
        ("/settings/users", "/settings/users/"),
        (f"/prices?{ours}", "/prices/add?"),
        (f"/prices?{ours}", "/prices/model?"),
    ):
        page.goto(listing)
        paths.append(page.locator(f'main a[href^="{detail}"]').last.get_attribute("href"))

    paths += [
        f"/explore?{ours}&group_by=user&group_by=model&measure=tokens&compare=true",
        f"/what-if?{ours}&as_tier=batch",
    ]

    faults, with_money = [], []
    for path in paths:
        page.set_viewport_size(PHONE)
        assert page.goto(path).ok, path
        faults += faults_of(page, "en", "phone")
        page.set_viewport_size(LAPTOP)
        page.locator(".stacked").first.wait_for(state="detached")
        faults += faults_of(page, "en", "laptop")
        if page.locator("main table", has_text="$").count():
            with_money.append(path)

    # Chinese is shorter, but its headings do not wrap, which matters in a phone's tables.
    page.set_extra_http_headers({"Accept-Language": "zh"})
    page.set_viewport_size(PHONE)
    assert with_money
    for path in with_money:
        assert page.goto(path).ok, path
        faults += faults_of(page, "zh", "phone")
    assert not faults, "\n".join(faults)


def faults_of(page, language, screen):
    found = page.evaluate(HIDDEN_MONEY)
    if page.evaluate(OVERFLOW, "html, .sheet, .scroll"):
        found.append("overflows")
    return [f"{found} on a {screen}, in {language}: {page.url}"] if found else []
