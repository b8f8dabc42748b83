"""What a response's headers say about its price. The headers themselves are not kept."""

from typing import Any

from ingest.formats.bodies import Body

_LITELLM_PREFIX = "llm_provider-"
_SERVED_MODEL = "x-ms-served-model"  # Azure, whose body may name only the deployment
_WRITES_BY_LIFETIME = {  # Kimi, whose chat usage gives only their sum
    "msh-usage-cache-write-tokens-5m": "cache_write_5m_tokens",
    "msh-usage-cache-write-tokens-1h": "cache_write_1h_tokens",
}


def read_headers(body: Body, headers: dict[str, Any]) -> None:
    """Adds to `body`: `{"X-Ms-Served-Model": "gpt-4o-2024-11-20"}` replaces its model."""
    for given_name, value in headers.items():
        name = given_name.lower().removeprefix(_LITELLM_PREFIX)
        text = str(value).strip() if isinstance(value, str | int) else ""
        if name == _SERVED_MODEL and text:
            body.model = text
        elif name in _WRITES_BY_LIFETIME and body.usage and text.isdecimal() and len(text) < 20:
            body.usage[_WRITES_BY_LIFETIME[name]] = int(text)
