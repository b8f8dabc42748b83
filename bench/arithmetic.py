"""Normalizing and pricing one response in process, against genai-prices on the same responses."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import django
import genai_prices

from bench.load import show
from bench.traffic import Event, Traffic

_FLAVOURS = {"chatcmpl": "chat", "resp": "responses"}


def run(folder: Path) -> None:
    os.environ |= {"DJANGO_SETTINGS_MODULE": "tokenbook.settings", "TOKENBOOK_DATA_DIR": str(folder / "unused")}
    django.setup()
    from ingest.formats.bodies import read_body
    from ingest.formats.normalize import normalize
    from pricing import book, catalog, cost, usage

    prices = book.PriceBook(catalog.bundled())

    def ours(event: Event) -> Any:
        body = read_body([event["response"]])
        charged = normalize(body.usage, body.model, event["provider"]).charged
        return cost.price(prices, usage.Terms(event["provider"], body.model), int(event["timestamp"] * 1e6), charged)

    def theirs(event: Event) -> Any:
        body = event["response"]
        flavour = next((name for start, name in _FLAVOURS.items() if body.get("id", "").startswith(start)), "default")
        found = genai_prices.extract_usage(body, provider_id=event["provider"], api_flavor=flavour)
        return found.calc_price(genai_request_timestamp=datetime.fromtimestamp(event["timestamp"], UTC))

    events = [event for event in Traffic(3, 10_000).batch(10_000) if "response" in event]
    mine, other = _microseconds(ours, events), _microseconds(theirs, events)
    show("Normalize and price one response", f"{mine:.1f} µs (genai-prices {other:.0f} µs, {other / mine:.1f}x)")


def _microseconds(work: Callable[[Event], Any], events: list[Event]) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        for event in events:
            work(event)
        times.append((time.perf_counter() - began) / len(events) * 1e6)
    return min(times)
