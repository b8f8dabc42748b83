"""A few lines of code for each fix, in the SDK of the model's provider."""

import re
from functools import cache
from pathlib import Path

from msgspec import toml

from dashboard.words.example_comments import COMMENTS


@cache
def _examples() -> dict[str, dict[str, str]]:
    return toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, dict[str, str]])


def example(name: str, api: str) -> str:
    """`api` is that of `ingest.cache.caching.Caching`. It is empty if the fix needs no code."""
    by_api = _examples()[name] if name else {}
    code = by_api.get(api, by_api.get("other", "")).strip()
    return re.sub(r"# <(\w+)>", lambda comment: f"# {COMMENTS[comment[1]]}", code)
