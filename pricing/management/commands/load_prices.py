from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from pricing import book, litellm, price_file
from pricing.rules import load_prices


class Command(BaseCommand):
    help = "Loads the operator's prices from LiteLLM-format JSON. They outrank the catalog."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--provider", default="", help="only for calls that this provider bills")
        parser.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only from this UTC day")

    def handle(self, *args: Any, file: Path, provider: str, since: date | None, **options: Any) -> None:
        try:
            found = price_file.read(file.read_bytes(), book.current().catalog, provider)
            if not found.prices:
                raise litellm.PriceError("no model in it has a rate such as input_cost_per_token.")
            load_prices(found.prices, "load_prices", provider, since)
        except (OSError, litellm.PriceError) as error:
            raise CommandError(f"{file}: {error}") from None
        self.stdout.write(f"Models priced: {len(found.prices)}. Run `reprice` to apply this to stored requests.")
        self._note("Skipped {count} with no usable rate", found.without_rates)
        self._note("Skipped {count} with an impossible rate", found.wrong_upstream)
        self._note("Ignored {count} of the keys, for prices that Tokenbook does not apply", sorted(found.unused_keys))

    def _note(self, what: str, names: list[str]) -> None:
        if names:
            self.stderr.write(f"{what.format(count=len(names))}: {', '.join(names[:10])}")
