"""All that differs between SQLite and PostgreSQL. Other code calls `engine()`, and never asks which it has."""

from django.db import connection

from ingest.runtime.engines.base import Engine
from ingest.runtime.engines.postgresql import PostgreSQL
from ingest.runtime.engines.sqlite import SQLite

_ENGINES: dict[str, Engine] = {"sqlite": SQLite(), "postgresql": PostgreSQL()}


def engine() -> Engine:
    return _ENGINES[connection.vendor]
