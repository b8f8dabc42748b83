import logging
from datetime import UTC, datetime

import pytest
import time_machine

from dashboard.alerts.episodes import evaluate
from dashboard.models import Alert
from tests.faults import hour_of

MONDAY = int(datetime(2026, 8, 3, tzinfo=UTC).timestamp()) // 3600


class Clock:
    """Stands at half past `hour`, counted from 1970."""

    def __init__(self, traveller, send):
        self.traveller, self.send, self.hour = traveller, send, MONDAY - 1

    def skip(self, hours=0, seconds=0):
        self.hour += hours
        self.traveller.move_to(self.hour * 3600 + 1800 + seconds)

    def history(self, hours, traffic=hour_of, **shape):
        """Hours of traffic, looked at only when they are over."""
        first = self.hour + 1
        self.skip(hours)
        self.send(*(call for hour in range(first, first + hours) for call in traffic(hour, **shape)))
        evaluate()

    def run(self, hours, traffic=hour_of, **shape):
        for _ in range(hours):
            self.history(1, traffic, **shape)

    @property
    def alerts(self):
        return list(Alert.objects.order_by("id").values_list("kind", "resolution"))


@pytest.fixture
def clock(send, caplog):
    with time_machine.travel(MONDAY * 3600, tick=False) as traveller:
        yield Clock(traveller, send)
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
