"""What the commands that import or pull share."""

from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandError, CommandParser

from ingest.calls.event import MAX_NAME, MAX_TAGS
from ingest.calls.relay_row import MAX_CLOCK_AHEAD, MAX_QUOTA_PER_DOLLAR, QUOTA_PER_DOLLAR
from ingest.sources.labels import Given

MOST_SHOWN = 100
BATCH_SIZE = 2000


def add_import_arguments(parser: CommandParser) -> None:
    parser.add_argument("--user", default="", help="whose calls these are, where they do not say")
    parser.add_argument("--provider", default="", help="who billed these calls, such as a relay")
    parser.add_argument("--tag", action="append", default=[], metavar="NAME=VALUE", help="for every call; repeatable")
    parser.add_argument(
        "--quota-per-dollar",
        type=_quota_per_dollar,
        default=0,
        metavar="N",
        help=f"for a new-api or one-api site that has changed it from {QUOTA_PER_DOLLAR:,}",
    )
    parser.add_argument(
        "--clock-ahead",
        type=_clock_ahead,
        default=0,
        metavar="SECONDS",
        help="for a relay whose clock or time zone is wrong; negative if it is behind",
    )


def _clock_ahead(text: str) -> int:
    if abs(int(text)) > MAX_CLOCK_AHEAD:
        raise ArgumentTypeError(f"it must be at most {MAX_CLOCK_AHEAD:,} seconds either way")
    return int(text)


def _quota_per_dollar(text: str) -> int:
    if not 1 <= int(text) <= MAX_QUOTA_PER_DOLLAR:
        raise ArgumentTypeError(f"it must be from 1 to {MAX_QUOTA_PER_DOLLAR:,}")
    return int(text)


def given_by(options: dict[str, Any]) -> Given:
    tags = {}
    for tag in options["tag"]:
        name, _, value = tag.partition("=")
        if not (name and value):
            raise CommandError("--tag is written NAME=VALUE.")
        tags[checked_name(name, "A tag's name")] = checked_name(value, "A tag's value")
    if len(tags) > MAX_TAGS:
        raise CommandError(f"There can be at most {MAX_TAGS} tags.")
    return Given(checked_name(options["user"], "--user"), checked_name(options["provider"].strip(), "--provider"), tags)


def checked_name(text: str, what: str) -> str:
    if len(text) > MAX_NAME or not text.isprintable():
        raise CommandError(f"{what} has at most {MAX_NAME} characters, all of them printable.")
    return text


def audit_hint(provider: str) -> str:
    return f"For the audit and a message to its support, open Billing and choose Audit beside {provider}."
