"""Every page and read route, on a large store."""

import http.client
import json
import re
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from threading import Event

from playwright.sync_api import sync_playwright

from bench.ingest import CONNECTIONS
from bench.load import bearer, fetch, percentile, post_all, show
from tests.server import Server

REPEATS = 10


def rarities(start: float) -> bytes:
    """The hard cases for an index: values that only the oldest request has, and a 5,000-turn session."""
    usage = {"input_tokens": 9, "cache_read_input_tokens": 5000, "cache_creation_input_tokens": 90, "output_tokens": 9}
    rare = {"request_id": "rare", "provider": "rare", "model": "rare", "user": "rare", "tags": {"rare": "yes"}}
    turn = {"model": "claude-sonnet-4-6", "session_id": "long", "usage": usage}
    events = [rare | {"usage": usage, "timestamp": start, "status": "incomplete", "upstream_request_id": "up-rare"}]
    events += [turn | {"request_id": f"long-{n}", "timestamp": start + n * 20} for n in range(5000)]
    return json.dumps(events).encode()


def questions() -> dict[str, list[str]]:
    """What the column copy answers, by kind."""
    today = datetime.now(UTC).date()
    periods = [
        f"since={today - timedelta(days - 1)}&until={today}"
        f"&base_since={today - timedelta(2 * days - 1)}&base_until={today - timedelta(days)}"
        for days in (2, 15)
    ]
    groupings = [f"group_by={name}" for name in ("model", "tag:feature", "user", "session_id", "hour")]
    groupings += ["group_by=tag:tenant&group_by=tag:feature", "group_by=tag:tenant&group_by=model&group_by=day"]
    groupings += ["group_by=day&group_by=model&tag=feature:chat", "group_by=day&tag=tenant:tenant-7"]
    measures = ("tokens", "hit_rate", "lost", "error_rate", "spend_per_request", "spend_per_session", "latency_p95")
    sorts = [f"sort={sort}" for sort in ("recent", "spend", "lost", "input", "output", "latency")]
    sorts += ["sort=spend&model=claude-sonnet-4-6", "sort=latency&tag=feature:chat&min_spend=0.01"]
    targets = ("as_model=claude-haiku-4-5", "as_model=gpt-5.4&as_tier=batch", "as_provider=openrouter")
    return {
        "Explore by a dimension": [
            f"{route}?{query}" for query in groupings for route in ("/explore", "/api/v1/explore")
        ],
        "Explore by each measure": [
            f"/explore?group_by={by}&measure={name}" for by in ("tag:feature", "user") for name in measures
        ],
        "Explore with the period before": [f"/explore?days=15&compare=true&{query}" for query in groupings[:3]],
        "Explore by the unique tag": ["/explore?group_by=tag:trace", "/api/v1/explore?group_by=tag:trace"],
        "Logs in each order": [f"{route}?{query}" for query in sorts for route in ("/logs", "/api/v1/requests")],
        "Explanations": [f"{route}?{query}" for query in periods for route in ("/explain", "/api/v1/explain")],
        "What-ifs": [f"{route}?{query}" for query in targets for route in ("/what-if", "/api/v1/what-if")],
    }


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
    groupings = ("project", "provider", "model", "user", "day", "tag:feature", "tag:tenant")
    sorts = [f"sessions?sort={sort}" for sort in ("recent", "spend", "lost", "hit_rate")]
    sorts.append("sessions?sort=lost&after=0_1000")
    session, request = first_link("/sessions?q=long", r"/sessions/\d+"), first_link("/logs", r"/requests/\d+")
    return [
        *("/", "/?days=90", "/cache", "/compare", "/logs", "/billing", "/prices", "/alerts", "/connect", "/settings"),
        *(f"/{page}?tag=feature:chat" for page in ("", "cache", "sessions", "months")),
        *(session, f"{session}?page=50", request),
        *(f"/{sort}" for sort in sorts),
        *(f"/logs?{query}" for query in filters),
        *(f"/months?month={month}&group_by={name}" for name in groupings),
        "/statements",
        *(f"/months/{month}/statement?group_by={name}" for name in ("project", "user", "tag:tenant")),
        *(f"/api/v1/{route}" for route in ("overview", "cache", "requests/rare", "requests/rare/snippet")),
        *(f"/api/v1/{route}" for route in ("sessions/long", "requests", "requests?limit=1000", *sorts)),
        *(f"/api/v1/requests?{query}" for query in filters),
        *(f"/api/v1/months/{month}?group_by={name}" for name in groupings),
        *(f"/api/v1/months/{month}/export.csv?group_by={name}" for name in groupings if name != "user"),
    ]


def time_pages(server: Server, what: str, repeats: int = REPEATS, *, verbose: bool = False) -> None:
    with _signed_in(server) as (link, headers):
        _report(f"pages and routes, {what}", _p95s(link, headers, addresses(link, headers), repeats), 5, verbose)


def time_questions(server: Server, repeats: int, *, verbose: bool) -> None:
    with _signed_in(server) as (link, headers):
        for what, paths in questions().items():
            _report(f"× {what}", _p95s(link, headers, paths, repeats), 1, verbose)


def time_once(server: Server, paths: list[str]) -> None:
    """For questions that take too long to repeat. The first is asked twice, to have the copy's files checked."""
    with _signed_in(server) as (link, headers):
        fetch(link, "GET", paths[0], headers)
        for path in paths:
            try:
                show(f"  {path}", f"{fetch(link, 'GET', path, headers)[0] / 1000:.2f} s")
            except RuntimeError as error:
                show(f"  {path}", str(error))


@contextmanager
def _signed_in(server: Server) -> Iterator[tuple[http.client.HTTPConnection, dict[str, str]]]:
    headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in server.sign_in().items())}
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)) as link:
        yield link, headers


def _p95s(
    link: http.client.HTTPConnection, headers: dict[str, str], paths: list[str], repeats: int
) -> list[tuple[float, str]]:
    """The slowest first. The first round only warms up."""
    rounds = [[fetch(link, "GET", path, headers)[0] for path in paths] for _ in range(repeats + 1)][1:]
    return sorted(
        ((percentile(list(times), 95), path) for path, *times in zip(paths, *rounds, strict=True)), reverse=True
    )


def _report(what: str, p95s: list[tuple[float, str]], slowest: int, verbose: bool) -> None:
    show(f"{len(p95s)} {what}", f"median p95 {p95s[len(p95s) // 2][0]:.0f} ms; the slowest:")
    for ms, path in p95s if verbose else p95s[:slowest]:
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
