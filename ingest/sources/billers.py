"""Tools name the SDK that made a call, which is not always who bills it."""

from contextlib import suppress
from urllib.parse import urlsplit

from ingest.formats.endpoints import read_url


def known_url(url: str) -> str | None:
    """The URL, if it is a known provider's and so outranks that name."""
    if url:
        url = url if "//" in url else f"https://{url}"
        with suppress(ValueError):
            if read_url(url).provider not in ("", urlsplit(url).hostname):
                return url
    return None
