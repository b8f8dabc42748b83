import os
from importlib.util import find_spec

import pytest

from ingest.columns import stores
from tests.clickhouse.front import Front
from tests.column_copy import by_user, spread  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def _installed():
    if missing := [name for name in ("chdb", "clickhouse_connect", "sqlglot") if not find_spec(name)]:
        required = os.environ.get("REQUIRE_CLICKHOUSE") == "true"
        (pytest.fail if required else pytest.skip)(f"not installed: {', '.join(missing)}; see docs/clickhouse.md")


@pytest.fixture
def in_process(settings):
    """ClickHouse's engine in this process, through clickhouse-connect's chDB interface."""
    settings.CLICKHOUSE_URL = "chdb://memory"
    return stores.store()


@pytest.fixture
def front(settings):
    """The same engine, empty, through the real HTTP client."""
    with Front() as running:
        settings.CLICKHOUSE_URL = running.url
        yield running
