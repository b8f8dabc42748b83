import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from ingest.columns import duck
from ingest.intake import accept
from ingest.models import Key, Project
from ingest.sources import json_events
from pricing import litellm, rules
from tests.events import MODEL, RATES
from tests.server import Server

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _empty_column_copy():
    """No server tidies it between tests."""
    yield
    for path in duck.folder().glob("*.parquet"):
        path.unlink()


@pytest.fixture
def elsewhere():
    """Calls a function on a database connection of its own."""

    def call(function):
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(function)
            thread.submit(connections.close_all)
            return done.result()

    return call


@pytest.fixture
def set_prices(db):
    def load(prices, **options):
        rules.load_prices(litellm.read_file(json.dumps(prices).encode()), "test", **options)

    return load


@pytest.fixture
def project(set_prices):
    set_prices({MODEL: RATES})
    return Project.objects.create(name="shop")


@pytest.fixture
def send(project):
    """Records events in this process, in `project` unless `to` names another."""

    def take(*events, to=project):
        outcome = accept.take(to.pk, [json.dumps(event).encode() for event in events], json_events.decode)
        assert not outcome.rejected

    return take


@pytest.fixture
def api(client, project):
    """Reads `project` through the API, with a read key."""
    key = Key.issue(project, "read")

    def get(path, status=200, **query):
        reply = client.get(f"/api/v1/{path}", query, headers={"Authorization": f"Bearer {key}"})
        assert reply.status_code == status, reply.getvalue()
        return reply.json() if reply["Content-Type"] == "application/json" else reply.getvalue().decode("utf-8-sig")

    return get


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server for the whole run, with MODEL priced. Give each test a project of its own."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        prices = running.folder / "prices.json"
        prices.write_text(json.dumps({MODEL: RATES}))
        running.manage("load_prices", prices)
        yield running


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run: Playwright's event loop would make Django refuse other tests' queries."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server):
    """Signed in to `server` as admin. Any console error fails the test."""
    context = browser.new_context(base_url=server.url, permissions=["clipboard-read", "clipboard-write"])
    page, errors = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto("/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(server.password)
    page.get_by_role("button", name="Sign in").click()
    yield page
    context.close()
    assert not errors
