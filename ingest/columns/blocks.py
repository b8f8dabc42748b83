"""Which version of each block the database holds."""

from collections.abc import Iterable
from secrets import randbits

from django.db.models import Q

from ingest.models import BlockStamp, Request
from ingest.runtime import sql

BLOCK_SIZE = 2048  # request ids; stored stamps depend on it
Versions = dict[int, int]  # by block


def stamp(project_id: int, pks: Iterable[int]) -> None:
    """Call it in the transaction that changes these requests.

    A stamp is random, and not a count, so that a restored database never gives an old version to new rows.
    """
    rows = [(block, project_id, randbits(48)) for block in {pk // BLOCK_SIZE for pk in pks}]
    conflict = "(block, project_id) DO UPDATE SET stamp = excluded.stamp"
    sql.insert(BlockStamp, ("block", "project_id", "stamp"), rows, conflict)


def stamp_deleted(project_id: int, pks: list[int]) -> None:
    """Also forgets the blocks that the project has left, so that pruning keeps the stamps few."""
    stamp(project_id, pks)
    for block in {pk // BLOCK_SIZE for pk in pks}:
        owners = Request.objects.filter(holding([block])).values_list("project_id", flat=True)
        if project_id not in set(owners):
            sql.delete(BlockStamp, ("block", "project_id"), [(block, project_id)])


def versions() -> Versions:
    table = BlockStamp._meta.db_table
    return dict(sql.query(f"SELECT block, CAST(sum(stamp) AS bigint) FROM {table} GROUP BY block"))


def holding(blocks: Iterable[int]) -> Q:
    """The requests of these blocks."""
    ranges = (Q(id__gte=block * BLOCK_SIZE, id__lt=(block + 1) * BLOCK_SIZE) for block in blocks)
    return Q(*ranges, _connector=Q.OR)
