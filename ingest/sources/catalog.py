"""Fetches the price catalog. It happens only when someone asks."""

from genai_prices.update_prices import DEFAULT_UPDATE_URL

from ingest.runtime import outbound
from ingest.runtime.failures import Failure
from ingest.runtime.jobs import JobError
from pricing import updates

URL = DEFAULT_UPDATE_URL
MAX_BYTES = 20 * 1024 * 1024


def update(author: str, url: str) -> int:
    """Returns the number of models. On any failure the catalog in use stays."""
    try:
        reply = outbound.send("GET", url, seconds=60, max_bytes=MAX_BYTES)
    except outbound.OutboundError as error:
        raise JobError(Failure("catalog_not_fetched"), error.failure) from None
    if reply.status != 200:
        raise JobError(Failure("catalog_not_fetched"), Failure.of("http_status", status=reply.status))
    return install(reply.body, author)


def install(data: bytes, author: str) -> int:
    try:
        return updates.install(data, author)
    except updates.CatalogError as error:
        raise JobError(Failure(error.problem.code, error.problem.params)) from None
