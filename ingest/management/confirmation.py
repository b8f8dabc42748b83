"""Asks before a command does what cannot be undone."""

import sys

from django.core.management.base import CommandError, CommandParser


def add_yes_option(parser: CommandParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")


def confirm(warning: str, name: str) -> None:
    if not sys.stdin.isatty():
        raise CommandError(f"{warning} Nothing was changed. To go ahead, add --yes.")
    try:
        answer = input(f"{warning}\nType {name} to go ahead: ")
    except (EOFError, KeyboardInterrupt):
        answer = ""
    if answer.strip() != name.strip():
        raise CommandError("Nothing was changed.")
