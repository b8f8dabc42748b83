"""`tokenbook COMMAND`, which in a checkout is `python manage.py COMMAND`."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, find_commands, get_commands
from django.db import OperationalError

from tokenbook import management


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tokenbook.settings")
    try:
        django.setup()
        # This package is no Django app, so its commands are registered by hand.
        commands = get_commands()
        commands.update(dict.fromkeys(find_commands(management.__path__[0]), "tokenbook"))
        ours = len(sys.argv) > 1 and commands.get(sys.argv[1]) in ("tokenbook", "dashboard", "ingest", "pricing")
        if ours and not {"-h", "--help"}.intersection(sys.argv):
            from tokenbook.startup import migrate

            migrate()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"Tokenbook is not set up correctly: {error}")
    except OperationalError as error:
        sys.exit(f"The database is unavailable: {error}")
