import os

import pytest

from tests import services
from tests.deployment import Deployment, Sender


@pytest.fixture(scope="session")
def installed():
    if missing := services.missing():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"not installed: {', '.join(missing)}")


@pytest.fixture(scope="session")
def postgres(installed):
    with services.Postgres() as running:
        yield running


@pytest.fixture(scope="module")
def redis(installed):
    with services.Redis() as running:
        yield running


@pytest.fixture(scope="module")
def production(postgres, redis, tmp_path_factory):
    """A web server and a worker. A test leaves them running, as it found them."""
    urls = {"DATABASE_URL": postgres.migrated_database(), "REDIS_URL": redis.url()}
    with Deployment(tmp_path_factory.mktemp("production"), **urls) as running:
        running.set_prices()
        yield running


@pytest.fixture
def sender(production):
    return Sender(production)


@pytest.fixture
def embedded(tmp_path):
    with Deployment(tmp_path) as running:
        running.set_prices()
        yield running
