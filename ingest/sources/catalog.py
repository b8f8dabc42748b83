"""Fetches the price lists. It happens only when someone asks."""

from genai_prices.update_prices import DEFAULT_UPDATE_URL

from ingest.runtime import outbound
from ingest.runtime.failures import Failure
from ingest.runtime.jobs import JobError
from pricing import updates
from pricing.comparison import GENAI_PRICES, LITELLM

URL = DEFAULT_UPDATE_URL
LITELLM_URL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"
MAX_BYTES = 20 * 1024 * 1024


def update(author: str, url: str, litellm_url: str = "") -> int:
    """Returns the number of models. A list that fails stays as it is, and does not hold back the other."""
    if not litellm_url:
        return fetch(author, url)
    models, failures = 0, list[Failure]()
    for name, address in ((GENAI_PRICES, url), (LITELLM, litellm_url)):
        try:
            models += fetch(author, address)
        except JobError as error:
            failures += [Failure.of("list_not_updated", name=name), *error.failures]
    if failures:
        raise JobError(*failures, *([Failure("other_list_updated")] if models else []))
    return models


def fetch(author: str, url: str) -> int:
    """Installs whichever list is at the URL."""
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
