"""Follows every kind of link through the demo in Chinese, to find English that the code never marked."""

import json
import re
from collections import deque
from html import unescape
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
import time_machine
from django.conf import settings
from django.test import Client
from django.urls import resolve
from django.utils import translation
from django.views.defaults import server_error

from dashboard.alerts.episodes import evaluate
from dashboard.models import Budget, Destination
from ingest.models import Key, Project
from ingest.sources import demo
from tests.languages import unmarked
from tokenbook import catalog

CHINESE = {"Accept-Language": "zh-CN"}
VARIANTS_OF_A_PAGE = 6
CHART_TEXTS = {"name", "text", "title", "hovertext", "hovertemplate", "ticktext", "customdata"}
# What the demo's senders wrote is data, and so is never translated.
DATA = {
    *("admin", "demo", "default", "feature", "env", "tenant", "release", "staging", "production", *demo.TENANTS),
    *(name for work in demo.WORKLOADS for name in (work.feature, work.provider)),
    "batch",  # a service tier, as providers name it
}


@pytest.fixture
def visitor(admin_user):
    client = Client(headers=CHINESE)
    with time_machine.travel("2026-09-02T18:00:00Z"):
        client.force_login(admin_user)
        yield client


def chart_texts(value, is_text=False):
    if isinstance(value, dict):
        return [text for key, inner in value.items() for text in chart_texts(inner, key in CHART_TEXTS)]
    if isinstance(value, list):
        return [text for inner in value for text in chart_texts(inner, is_text)]
    return [re.sub(r"%\{.*?\}|<.*?>", " ", value)] if is_text and isinstance(value, str) else []


def texts_of(page):
    charts = re.findall(r'type="application/json">(.*?)</script>', page, re.S)
    return unmarked.texts_of(page) + chart_texts([json.loads(chart) for chart in charts])


def crawl(client, *starts):
    """Each page, in a few of the variants that its links ask for."""
    queue, variants = deque(starts), {}
    while queue:
        url = urlsplit(queue.popleft())
        if url.netloc or url.path.startswith(("/api/", "/static/")):
            continue
        seen = variants.setdefault(resolve(url.path).route, set())
        variant = frozenset(name for name, _ in parse_qsl(url.query))
        if variant in seen or len(seen) == VARIANTS_OF_A_PAGE:
            continue
        seen.add(variant)
        reply = client.get(url.geturl(), follow=True)
        assert reply.status_code == 200, url
        if reply["Content-Type"].startswith("text/html"):
            yield url.geturl(), reply.text
            queue += [urljoin(url.path, unescape(link)) for link in re.findall(r'<a [^>]*href="([^"#]+)', reply.text)]


def english_in(pages):
    """Leaves out what a translation keeps on purpose, such as "Cookie"."""
    kept = {
        phrase
        for message in catalog.messages(catalog.stored())
        for text in unmarked.texts_of(re.sub(r"%\(\w+\)s|\{.*?\}", "…", catalog.translation(message)))
        for phrase in unmarked.english_phrases(text)
    }
    return {
        text: url
        for url, page in pages
        for text in texts_of(page)
        if any(phrase not in kept and not set(phrase.split()) <= DATA for phrase in unmarked.english_phrases(text))
    }


def assert_chinese(pages):
    if found := english_in(pages):
        pytest.fail("\n".join(f"{url}: {text}" for text, url in found.items()), pytrace=False)


def test_the_empty_pages_are_all_in_chinese(visitor):
    Project.objects.create(name="default")
    pages = list(crawl(visitor, "/"))
    pages += [(url, visitor.get(url).text) for url in ("/nowhere", "/logs?since=0x", "/?month=13")]
    pages.append(("/login", Client(headers=CHINESE).get("/login").text))
    assert len(pages) > 20
    assert_chinese(pages)


def test_the_demo_is_all_in_chinese(visitor, monkeypatch):
    monkeypatch.setattr(demo, "DAYS", 6)
    demo.fill(lambda done, total: None)
    project = demo.project()
    Key.issue(project, Key.Scope.READ, by="create_key")
    Budget.objects.create(project=project, dimension="project", value="", amount=10**10, thresholds=[80])
    Destination.objects.create(kind="webhook", address="https://example.com/hook", project=project)
    evaluate()
    pages = list(crawl(visitor, "/"))
    assert len(pages) > 60
    assert_chinese(pages)


def test_english_on_a_page_is_found():
    page = """<p>共 3 个 token，来自 acme</p><p>3 requests</p><a title="Go back">返回</a>
        <script type="application/json">{"type": "bar", "name": "Other models"}</script>"""
    assert set(english_in([("/", page)])) == {"3 requests", "Go back", "Other models"}


def test_the_pages_for_failures_are_in_chinese(admin_user, rf):
    client = Client(headers=CHINESE)
    for _ in range(settings.AXES_FAILURE_LIMIT):
        locked = client.post("/login", {"username": "admin", "password": "wrong"})
    refused = Client(headers=CHINESE, enforce_csrf_checks=True).post("/login")
    with translation.override("zh-hans"):
        broken = server_error(rf.get("/"))
    replies = [locked, refused, broken]
    assert [reply.status_code for reply in replies] == [429, 403, 500]
    assert_chinese((reply.status_code, reply.text) for reply in replies)
