"""Finds the largest of millions of groups, such as the dearest traces, without summing each of them.

Groups are hashed into bins of a dozen or so requests. No group is larger than its bin, and every bin has a group at
least as large as its largest request. So if 51 bins each hold a request of $2, no bin that sums to less than $2 can
hold one of the first 51 groups.
"""

from dashboard.queries.figures import SUMS, added
from dashboard.queries.question import Question
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from ingest.columns import duck

FEWEST_REQUESTS = 200_000  # below it, summing every group is as quick
_REQUESTS_PER_BIN = 16
_MOST_BITS = 19  # of a bin's number, so that the bins fit in memory
_MOST_LISTED = 5000


def condition(selection: Selection, question: Question, most_requests: int) -> str | None:
    """SQL that holds for the requests of the listed bins. `None` where a list would not be short."""
    columns = SUMS.get(question.sort or "") if question.sorted_figures else None
    if not columns or columns == ("requests",) or question.rising:
        return None
    if question.limit is None or most_requests < FEWEST_REQUESTS:
        return None
    keys = ", ".join(f"key{position}" for position in range(len(question.group_by)))
    bits = min((most_requests // _REQUESTS_PER_BIN).bit_length(), _MOST_BITS)
    bin_number = f"(hash({keys}) & {2**bits - 1})"
    shown = question.offset + question.limit
    statement = f"""WITH bins AS MATERIALIZED (
            SELECT {bin_number} AS bin, sum(amount) AS total, max(amount) AS largest, min(amount) AS least
            FROM (SELECT {keys}, {added(columns)} AS amount FROM $requests) GROUP BY bin)
        SELECT bin FROM bins
        WHERE total >= (SELECT largest FROM bins ORDER BY largest DESC LIMIT 1 OFFSET {shown:d})
            AND (SELECT min(least) FROM bins) >= 0
        LIMIT {_MOST_LISTED}"""
    listed = [number for (number,) in scan(selection, statement, keys=question.group_by)]
    return f"{bin_number} IN ({duck.numbers(listed)})" if 0 < len(listed) < _MOST_LISTED else None
