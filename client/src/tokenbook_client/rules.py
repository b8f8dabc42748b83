"""What the Python and JavaScript clients must agree on. Both take it from `rules.json`."""

import json
import re
from importlib.resources import files
from typing import Any

RULES: dict[str, Any] = json.loads(files("tokenbook_client").joinpath("rules.json").read_bytes())


def endpoint(kind: str) -> re.Pattern[str]:
    """Matches the end of a URL's path."""
    return re.compile(f"({'|'.join(RULES['endpoints'][kind])})/?$")
