from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from pricing import litellm
from pricing.rules import load_prices


class Command(BaseCommand):
    help = "Loads the operator's prices from LiteLLM-format JSON. They outrank the catalog."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--provider", default="", help="only for calls that this provider bills")
        parser.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="only from this UTC day")

    def handle(self, *args: Any, file: Path, provider: str, since: date | None, **options: Any) -> None:
        try:
            entries = litellm.read_file(file.read_bytes())
            if not (prices := {model: rates for model, rates in entries.items() if rates}):
                raise litellm.PriceError("no model in it has a rate such as input_cost_per_token.")
            load_prices(prices, "load_prices", provider, since)
        except (OSError, litellm.PriceError) as error:
            raise CommandError(f"{file}: {error}") from None
        self.stdout.write(f"Models priced: {len(prices)}. Run `reprice` to apply this to stored requests.")
        if skipped := [model for model in entries if model not in prices]:
            self.stderr.write(f"Skipped {len(skipped)} with no usable rate: {', '.join(skipped[:10])}")
