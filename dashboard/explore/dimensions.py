"""What Explore can group by, and how a group's key is written for people and for programs."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext_lazy as _

from dashboard import words
from dashboard.api.shapes import instant
from dashboard.words import Text

LABELS: dict[str, Text] = {
    "model": _("Model"),
    "provider": _("Provider"),
    "project": _("Project"),
    "user": _("User"),
    "session_id": _("Session"),
    "status": _("Status"),
    "verdict": _("Cache verdict"),
    "hour": _("Hour"),
    "day": _("Day"),
    "week": _("Week"),
    "month": _("Month"),
}
_MISSING = {"model": _("no model"), "user": _("no user"), "session_id": _("no session"), "verdict": _("not judged")}


def is_dimension(name: str) -> bool:
    return name in LABELS or name.startswith("tag:")


def label_of(dimension: str) -> Text:
    return LABELS.get(dimension) or dimension.removeprefix("tag:") or dimension


def key_text(dimension: str, key: Any, projects: Mapping[int, str]) -> str | None:
    """As the API and CSV give it. An hour is its start in UTC, and a week is its Monday."""
    if key is None:
        return None
    match dimension:
        case "project":
            return projects[key]
        case "hour":
            return instant(key)
        case "day" | "week":
            return key.isoformat()
        case "month":
            return f"{key:%Y-%m}"
    return key


def value_name(dimension: str, value: str | None) -> Text:
    """For a dimension that is not of time."""
    if value is None:
        return _MISSING.get(dimension) or _("no {name}").format(name=label_of(dimension))
    if dimension == "verdict" and value in words.VERDICTS:
        return words.VERDICTS[value].label
    if dimension == "status":
        return words.STATUSES[value]
    return value
