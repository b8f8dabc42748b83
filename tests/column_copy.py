"""Ten requests in three pieces, for the tests of both stores of the column copy."""

import pytest

from dashboard.queries.aggregate import totals_by
from dashboard.queries.selection import Selection
from ingest.columns import blocks, pieces
from ingest.models import Request
from ingest.runtime import sql
from tests.events import event

RIGHT = {"u0": 4, "u1": 3, "u2": 3}


@pytest.fixture
def spread(send, monkeypatch):
    """Sends each request into a block of its own, in pieces of four."""
    monkeypatch.setattr(pieces, "BLOCKS_PER_PIECE", 4)
    new_ids, last = sql.new_ids, [0]

    def far_apart(model, count):
        if model is not Request:
            return new_ids(model, count)
        last[0] += count
        return [n * blocks.BLOCK_SIZE for n in range(last[0] - count, last[0])]

    monkeypatch.setattr(sql, "new_ids", far_apart)
    send(*(event(f"r{n}", at=n, user=f"u{n % 3}") for n in range(10)))


@pytest.fixture
def by_user(project):
    return lambda: {user: totals.requests for user, totals in totals_by(Selection((project.pk,)), "user").items()}
