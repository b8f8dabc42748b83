import pytest

from tests.column_copy import by_user, spread  # noqa: F401


@pytest.fixture(autouse=True)
def _in_the_folder(settings):
    settings.CLICKHOUSE_URL = ""
