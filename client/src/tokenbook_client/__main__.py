"""`tokenbook-client`, which hands its arguments to the command that they name."""

import argparse
import sys
from collections.abc import Sequence

from .probe import command as probe
from .push import command as push


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser("tokenbook-client")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("push", add_help=False, help="send coding agents' usage").set_defaults(run=push.main)
    commands.add_parser("probe", add_help=False, help="test a relay's prompt cache").set_defaults(run=probe.main)
    status: int = parser.parse_args(arguments[:1]).run(arguments)
    return status


if __name__ == "__main__":
    sys.exit(main())
