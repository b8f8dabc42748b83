"""What the URL of a call says about it. The URL itself is not kept, since it may hold a key."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ingest.calls.event import MAX_NAME, EventError
from pricing import catalog

_MODEL_IN_PATH = re.compile(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+):|/deployments/([^/]+)/|/ai/run/(.+)")
_OTHER_HOSTS = {
    "openai": r"\w+\.api\.openai\.com",
    "aws": r"bedrock-\w+(-fips)?\.[\w-]+\.(api\.aws|amazonaws\.com)",
    "together": r"api\.together\.ai",
    "stepfun": r"api\.stepfun\.(com|ai)",
    "dashscope": r"dashscope(-\w+)?\.aliyuncs\.com",
}


class Endpoint(NamedTuple):
    provider: str = ""
    model: str = ""
    region: str = ""


def read_url(url: str) -> Endpoint:
    """`https://eu.api.openai.com/v1/responses` gives the provider `openai` and the region `residency`."""
    without_query = url[:512].partition("?")[0].partition("#")[0]
    return _read(without_query.strip())


@lru_cache(1024)
def _read(url: str) -> Endpoint:
    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
        host = parts.hostname or ""
    except ValueError:
        raise EventError("url: not a valid URL") from None
    if not host.isprintable() or len(host) > MAX_NAME:
        raise EventError("url: its host is not a valid name")
    return Endpoint(_provider(host, parts.path), _model(parts.path), _region(host))


def _provider(host: str, path: str) -> str:
    """A host that is not known, such as a relay's, is its own provider."""
    if provider := catalog.bundled().provider_at(f"https://{host}{path}"):
        return provider
    for provider, pattern in _OTHER_HOSTS.items():
        if re.fullmatch(pattern, host):
            return provider
    return host


def _model(path: str) -> str:
    found = _MODEL_IN_PATH.search(path)
    if not found:
        return ""
    return unquote(found[found.lastindex or 0])


def _region(host: str) -> str:
    if host.endswith(".api.openai.com"):
        return "residency"
    if host == "aiplatform.googleapis.com":
        return "vertex"
    if "aiplatform." in host and host.endswith(".googleapis.com"):
        return "vertex-regional"
    return ""
