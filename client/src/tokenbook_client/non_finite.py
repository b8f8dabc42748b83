"""JSON has no NaN or infinity, so such a value is sent as one that is not known."""

import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any


def is_non_finite(value: object) -> bool:
    if isinstance(value, Decimal):
        return not value.is_finite()
    return isinstance(value, Real) and not isinstance(value, Integral) and not math.isfinite(value)


def without_non_finite(value: Any) -> Any:
    """A copy in which each NaN and infinity, at any depth, is None."""
    if isinstance(value, Mapping):
        return {key: without_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_non_finite(item) for item in value]
    return None if is_non_finite(value) else value
