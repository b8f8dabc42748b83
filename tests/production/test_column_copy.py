"""While events arrive and the copy's files are destroyed, the copy agrees with the rollups."""

import pytest

from tests.deployment import Sender

SCRIPT = """
import os, shutil
from dashboard.queries.aggregate import aggregate, totals_of
from dashboard.queries.selection import Selection
from ingest.columns import duck
from ingest.models import Project
from ingest.runtime.sql import snapshot

everything = Selection(tuple(Project.objects.values_list("pk", flat=True)))
for turn in range(9):
    for path in list(duck.folder().glob("*.parquet"))[: turn % 3]:
        path.write_bytes(os.urandom(900))
    if turn == 4:
        shutil.rmtree(duck.folder(), ignore_errors=True)
    with snapshot():
        copied, rolled_up = aggregate(everything, ["session_id"], limit=3).totals, totals_of(everything)
    assert copied == rolled_up, (copied, rolled_up)
    print(copied.requests)
"""


@pytest.mark.parametrize("mode", ["embedded", "production"])
def test_the_copy_is_exact_at_every_moment(request, mode):
    server = request.getfixturevalue(mode)
    sender = Sender(server)
    with sender.under_load(threads=1):
        counts = [int(line) for line in server.manage("shell", "-v0", "-c", SCRIPT).split()]
    assert len(counts) == 9 and counts[-1] > 0
    sender.assert_nothing_is_lost_or_doubled()
