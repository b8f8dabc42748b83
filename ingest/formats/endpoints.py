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
    return _read(url[:512].partition("?")[0].partition("#")[0].strip())


@lru_cache(1024)
def _read(url: str) -> Endpoint:
    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
        host = parts.hostname or ""
    except ValueError:
        raise EventError("url: not a valid URL") from None
    if not host.isprintable() or len(host) > MAX_NAME:
        raise EventError("url: its host is not a valid name")
    provider = (
        catalog.bundled().provider_at(f"https://{host}{parts.path}")
        or next((name for name, pattern in _OTHER_HOSTS.items() if re.fullmatch(pattern, host)), None)
        or host
    )
    found = _MODEL_IN_PATH.search(parts.path)
    return Endpoint(provider, unquote(found[found.lastindex or 0]) if found else "", _region(host))


def _region(host: str) -> str:
    if host.endswith(".api.openai.com"):
        return "residency"
    if host == "aiplatform.googleapis.com":
        return "vertex"
    return "vertex-regional" if "aiplatform." in host and host.endswith(".googleapis.com") else ""
