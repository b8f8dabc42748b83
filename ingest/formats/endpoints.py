"""What the URL of a call says about it. The URL itself is not kept, since it may hold a key."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ingest.calls.event import MAX_NAME, EventError
from pricing import catalog, names

_MODEL_IN_PATH = re.compile(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+):|/deployments/([^/]+)/|/ai/run/(.+)")
_OTHER_HOSTS = {
    "openai": r"\w+\.api\.openai\.com",
    "aws": r"(vpce-[\w-]+\.)?bedrock-\w+(-fips)?\.[\w-]+\.(vpce\.)?(api\.aws|amazonaws\.com)",
    "together": r"api\.together\.ai",
    "stepfun": r"api\.stepfun\.(com|ai)",
    "dashscope": r"([\w-]+\.)?dashscope(-\w+)?\.aliyuncs\.com|[\w.-]+\.maas\.aliyuncs\.com",
    "azure": r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.us|[\w.-]+\.(models|inference)\.ai\.azure\.com"
    r"|[\w-]+\.api\.cognitive\.microsoft\.(com|us)",
    "volcengine": r"ark\.[\w-]+\.volces\.com",
    "byteplus": r"ark\.[\w-]+\.bytepluses\.com",
}
_AWS_REGION = re.compile(r"(?:^|\.)bedrock-[\w-]+\.([a-z]{2}(?:-[a-z]+)+-\d)\.(?:vpce\.)?(?:api\.aws|amazonaws\.com)$")
_IN_CHINA = re.compile(
    r"dashscope\.aliyuncs\.com|[\w-]+\.cn-\w+\.maas\.aliyuncs\.com|api\.(moonshot\.cn|minimaxi\.com|stepfun\.com)"
)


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
    return names.HOSTS.get(host, host)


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
    if found := _AWS_REGION.search(host):
        return found[1]
    if host.endswith((".azure.us", ".microsoft.us")):
        return "us-gov"
    return "cn" if _IN_CHINA.fullmatch(host) else ""
