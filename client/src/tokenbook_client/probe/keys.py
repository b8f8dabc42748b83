"""Finds the key in the environment, and never gives one host's key to another."""

import os
from urllib.parse import urlsplit

OWN_VARIABLE = "TOKENBOOK_PROBE_KEY"
# An SDK's key, the variable that says where the SDK sends it, and where it goes without that.
_SDK_KEYS = (
    ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    ("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com"),
)


def find_key(url: str, variable: str | None) -> tuple[str, str]:
    """The variable's name and the key in it."""
    for name in [variable] if variable else [OWN_VARIABLE, *_sdk_variables_for(url)]:
        key = os.environ.get(name, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError(f"the key in {name} has a character that a header cannot hold")
        if key:
            return name, key
    if variable:  # it is not quoted, in case the key itself was given
        raise ValueError("--key-env takes the name of an environment variable, and that one is not set")
    raise ValueError(f"put the relay's API key in {OWN_VARIABLE}, or name another variable with --key-env")


def _sdk_variables_for(url: str) -> list[str]:
    return [name for name, base, default in _SDK_KEYS if _origin(os.environ.get(base) or default) == _origin(url)]


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.strip().lower())
    return parts.scheme, parts.netloc
