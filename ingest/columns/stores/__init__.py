"""Where the copy is kept: in the data folder, or with CLICKHOUSE_URL in ClickHouse."""

from functools import cache

from django.conf import settings

from ingest.columns.stores.base import Store, Unavailable
from ingest.columns.stores.folder import Folder

__all__ = ["FOLDER", "Unavailable", "store"]
FOLDER = Folder()


def store() -> Store:
    return _clickhouse(settings.CLICKHOUSE_URL) if settings.CLICKHOUSE_URL else FOLDER


@cache
def _clickhouse(url: str) -> Store:
    from ingest.columns.stores.clickhouse.store import ClickHouse  # its packages are an optional extra

    return ClickHouse(url)
