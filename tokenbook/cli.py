"""`tokenbook COMMAND`, which in a checkout is `python manage.py COMMAND`."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import OperationalError

_OUR_APPS = ("tokenbook", "dashboard", "ingest", "pricing")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tokenbook.settings")
    try:
        django.setup()
        if _needs_database(sys.argv[1:]):
            from tokenbook.startup import migrate

            migrate()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"Tokenbook is not set up correctly: {error}")
    except OperationalError as error:
        sys.exit(f"The database is unavailable: {error}")


def _needs_database(arguments: list[str]) -> bool:
    """Tokenbook's own commands do, unless they are only asked for help."""
    if not arguments or "-h" in arguments or "--help" in arguments:
        return False
    return get_commands().get(arguments[0]) in _OUR_APPS
