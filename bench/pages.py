"""Every page and read route, on a large store."""

import http.client
import json
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from threading import Event

from playwright.sync_api import sync_playwright

from bench.ingest import CONNECTIONS
from bench.load import bearer, fetch, percentile, post_all, show
from tests.server import Server

REPEATS = 20


def rarities(start: float) -> bytes:
    """The hard cases for an index: values that only the oldest request has, and a 5,000-turn session."""
    usage = {"input_tokens": 9, "cache_read_input_tokens": 5000, "cache_creation_input_tokens": 90, "output_tokens": 9}
    rare = {"request_id": "rare", "provider": "rare", "model": "rare", "user": "rare", "tags": {"rare": "yes"}}
    turn = {"model": "claude-sonnet-4-6", "session_id": "long", "usage": usage}
    events = [rare | {"usage": usage, "timestamp": start, "status": "incomplete", "upstream_request_id": "up-rare"}]
    events += [turn | {"request_id": f"long-{n}", "timestamp": start + n * 20} for n in range(5000)]
    return json.dumps(events).encode()


def addresses(link: http.client.HTTPConnection, headers: dict[str, str]) -> list[str]:
    def first_link(page: str, pattern: str) -> str:
        return re.findall(f'href="({pattern})"', fetch(link, "GET", page, headers)[1].decode())[0].replace("&amp;", "&")

    middle = datetime.now(UTC) - timedelta(15)
    month, day = f"{middle:%Y-%m}", f"{middle:%Y-%m-%d}"
    deep = f"before={int((middle - timedelta(13)).timestamp() * 1e6)}.1"
    filters = f"""
        {deep} q=rare q=up-rare q=long q=nothing session_id=long month={month} since={day}&until={day}
        since={day}T10:00:00Z&until={day}T10:20:00Z provider=openai provider=rare model=claude-sonnet-4-6 model=rare
        user=user-7 user=rare tag=feature:chat tag=rare:yes status=ok status=error status=incomplete flag=unpriced
        flag=billed_differs verdict=expired streamed=true without=user without=tag:rare user=user-7&provider=openai
        tag=feature:chat&model=gemini-2.5-flash tag=feature:chat&status=incomplete tag=feature:chat&{deep}
        provider=openai&{deep} tag=feature:chat&tag=customer:customer-1""".split()
    groupings = ("project", "provider", "model", "user", "day", "tag:feature", "tag:customer")
    sorts = [f"sessions?sort={sort}" for sort in ("recent", "spend", "lost", "hit_rate")]
    sorts.append("sessions?sort=lost&after=0_1000")
    session, request = first_link("/sessions?q=long", r"/sessions/\d+"), first_link("/logs", r"/requests/\d+")
    return [
        *("/", "/?days=90", "/cache", "/logs", "/billing", "/prices", "/alerts", "/connect", "/settings"),
        *(session, f"{session}?page=50", request),
        *(f"/{sort}" for sort in sorts),
        *(f"/logs?{query}" for query in filters),
        *(f"/months?month={month}&group_by={name}" for name in groupings),
        *(f"/api/v1/{route}" for route in ("overview", "cache", "requests/rare", "requests/rare/snippet")),
        *(f"/api/v1/{route}" for route in ("sessions/long", "requests", "requests?limit=1000", *sorts)),
        *(f"/api/v1/requests?{query}" for query in filters),
        *(f"/api/v1/months/{month}{form}?group_by={name}" for name in groupings for form in ("", "/export.csv")),
    ]


def time_pages(server: Server, what: str, repeats: int = REPEATS, *, verbose: bool = False) -> None:
    headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in server.sign_in().items())}
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)) as link:
        paths = addresses(link, headers)
        rounds = [[fetch(link, "GET", path, headers)[0] for path in paths] for _ in range(repeats + 1)][1:]
    p95 = sorted(
        ((percentile(list(times), 95), path) for path, *times in zip(paths, *rounds, strict=True)), reverse=True
    )
    show(f"{len(paths)} pages and routes, {what}", f"median p95 {p95[len(p95) // 2][0]:.0f} ms; the slowest:")
    for ms, path in p95 if verbose else p95[:5]:
        show(f"  {path}", f"p95 {ms:.0f} ms")


def time_pages_during_ingest(server: Server, key: str, bodies: list[bytes], *, verbose: bool) -> None:
    done = Event()
    with ThreadPoolExecutor(1) as pool:
        load = takewhile(lambda _: not done.is_set(), bodies)
        sending = pool.submit(post_all, server.port, "/api/v1/events", bearer(key), load, CONNECTIONS)
        try:
            time_pages(server, "during full ingest", 3, verbose=verbose)
            if sending.done():
                show("  Note", "the load ended before the pages did")
        finally:
            done.set()
        sending.result()


def time_charts(server: Server) -> None:
    if not (chromium := shutil.which("chromium")):
        return show("Charts", "skipped: chromium is not installed")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium).new_context(base_url=server.url)
        context.add_cookies(
            [{"name": name, "value": value, "url": server.url} for name, value in server.sign_in().items()]
        )
        page = context.new_page()
        page.goto("/sessions?q=long")
        for what, path in (
            ("Overview, nothing cached", "/"),
            ("a 5,000-turn session", page.get_attribute("tbody a", "href")),
        ):
            began = time.perf_counter()
            page.goto(path)
            page.wait_for_selector(".chart .barlayer .point", state="attached")
            show(f"Charts drawn in Chromium, {what}", f"{(time.perf_counter() - began) * 1000:.0f} ms")
    return None
