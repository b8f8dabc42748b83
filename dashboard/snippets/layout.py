"""Lays evidence out as Markdown, plain text or JSON."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext_lazy as _
from msgspec import json, structs

from dashboard.formatting import exact_dollars
from dashboard.snippets.evidence import ArithmeticStep, Evidence, RateSource, RequestEvidence, SelectionTotals
from dashboard.snippets.relay_rows import QUOTA, QuotedRow
from dashboard.snippets.wording import words_in
from dashboard.words import Text
from pricing.items import MILLION


class Format(NamedTuple):
    label: Text
    suffix: str
    media_type: str


FORMATS = {
    "markdown": Format("Markdown", "md", "text/markdown; charset=utf-8"),
    "text": Format(_("Plain text"), "txt", "text/plain; charset=utf-8"),
    "json": Format("JSON", "json", "application/json"),
}


def writer_for(form: str, language: str) -> "PlainText":
    return (Markdown if form == "markdown" else PlainText)(words_in(language))


def write(evidence: Evidence, form: str, language: str) -> str:
    writer = writer_for(form, language)
    if form == "json":
        whole = {"question": writer.question(evidence), "currency": "USD", **structs.asdict(evidence)}
        return json.format(json.encode(whole), indent=2).decode() + "\n"
    return "\n\n".join(writer.blocks(evidence)) + "\n"


class PlainText:
    def __init__(self, words: dict[str, str]) -> None:
        self.words = words

    def heading(self, text: str, level: int) -> str:
        return text

    def name(self, text: str) -> str:
        """Escapes a sender's text, so that it stays on one line."""
        return "".join(char if char.isprintable() else f"\\u{ord(char):04x}" for char in text)

    def code(self, text: str) -> str:
        return text

    def usd(self, amount: str | None) -> str:
        if amount is None:
            return self.words["unknown"]
        # Two dollar signs would start a formula in many Markdown readers.
        return exact_dollars(Decimal(amount)).replace("$", "").replace("−", "-") + " USD"

    def units(self, amount: str, unit: str) -> str:
        """An amount in a relay's own unit."""
        return self.words["quota"].format(amount=f"{Decimal(amount):,f}") if unit == QUOTA else self.usd(amount)

    def counts(self, tokens: dict[str, int]) -> str:
        return ", ".join(f"{self.words[f'item {item}']} {count:,}" for item, count in tokens.items())

    def terms(self, row: QuotedRow) -> str:
        return ", ".join(f"{name} {value}" for name, value in row.terms.items())

    def logged_time(self, row: QuotedRow) -> str:
        return f"{row.time} (created_at {row.created_at})" if row.created_at else row.time

    def question(self, evidence: Evidence) -> str:
        if totals := evidence.totals:
            key = "ask many" if totals.billed == totals.expected else "ask many differing"
            counts = {"requests": f"{totals.requests:,}", "compared": f"{totals.compared_requests:,}"}
            return self.words[key].format(billed=self.usd(totals.billed), expected=self.usd(totals.expected), **counts)
        (request,) = evidence.requests
        key = f"ask {request.cause}" if request.cause else "ask"
        return self.words[key].format(billed=self.usd(request.billed), expected=self.usd(request.expected))

    def blocks(self, evidence: Evidence) -> Iterator[str]:
        yield self.heading(self.words["title"], 2)
        yield self.question(evidence)
        if totals := evidence.totals:
            yield self.facts(self._totals(totals))
            if totals.requests > (listed := len(evidence.requests)):
                yield self.words["capped"].format(listed=listed, requests=f"{totals.requests:,}")
        for number, request in enumerate(evidence.requests, 1):
            if totals:
                yield self.heading(self.words["request"].format(number=number), 3)
            yield from self._request(request)

    def lead(self, text: str) -> str:
        """A line that introduces the next block."""
        return self.words["lead"].format(text=text)

    def facts(self, facts: Iterable[tuple[str, str]]) -> str:
        return "\n".join("- " + self.words["fact"].format(name=self.words[key], value=value) for key, value in facts)

    def _totals(self, totals: SelectionTotals) -> Iterator[tuple[str, str]]:
        yield "requests", f"{totals.requests:,}"
        if totals.unpriced_requests:
            yield "unpriced_requests", f"{totals.unpriced_requests:,}"
        if totals.compared_requests < totals.requests:
            yield "cost", self.usd(totals.cost)
            yield "compared_requests", f"{totals.compared_requests:,}"
        if totals.compared_requests:
            yield from ((key, self.usd(getattr(totals, key))) for key in ("billed", "expected", "difference"))
        if totals.real_difference:
            yield "real_difference", totals.real_difference

    def _request(self, request: RequestEvidence) -> Iterator[str]:
        words = self.words
        names = ("request_id", "response_id", "upstream_request_id", "timestamp", "provider", "model")
        facts = [(key, self.name(value)) for key in names if (value := getattr(request, key))]
        facts += [("status", words[request.status]), ("billed", self.usd(request.billed))]
        expected = self.usd(request.expected)
        if request.fee_left_out:
            expected = words["fee_left_out"].format(amount=expected)
        facts.append(("expected", expected))
        if request.difference is not None:
            facts.append(("difference", self.usd(request.difference)))
        if request.real_difference:
            facts.append(("real_difference", request.real_difference))
        yield self.facts(facts)
        if request.relay_row:
            yield self.lead(words["in log"])
            yield self.facts((key, value) for key, value in self._relay_row(request.relay_row) if value)
        if request.usage:
            yield self.lead(words["usage"])
            yield self.code(json.format(json.encode(request.usage), indent=0).decode())
        yield from self.arithmetic(request)

    def _relay_row(self, row: QuotedRow) -> Iterator[tuple[str, str]]:
        yield "request_id", self.name(row.request_id) if row.request_id else ""
        yield "logged", self.logged_time(row)
        yield "tokens", self.counts(row.tokens)
        yield "ratios", self.terms(row)
        yield "billed", self.units(row.amount, row.unit)

    def arithmetic(self, request: RequestEvidence, *, is_example: bool = False) -> Iterator[str]:
        if request.rates and request.arithmetic:
            several = len({step.model for step in request.arithmetic}) > 1
            steps = [(f"item {step.item}", self._step(step, several)) for step in request.arithmetic]
            source = [("url", request.rates.url)] if request.rates.url else []
            rates = self._rates(request.rates, request.timestamp[:10])
            yield self.lead(self.words["first case"].format(arithmetic=rates) if is_example else rates)
            yield self.facts([*steps, ("expected", self.usd(request.expected)), *source])

    def _rates(self, rates: RateSource, day: str) -> str:
        text = self.words[rates.source].format(day=day)
        if rates.multiplier:
            text = self.words["times"].format(rates=text, multiplier=rates.multiplier)
        elif rates.discount_percent:
            text = self.words["discount"].format(rates=text, percent=rates.discount_percent)
        elif rates.markup_percent:
            text = self.words["markup"].format(rates=text, percent=rates.markup_percent)
        text = self.words["tier"].format(rates=text, tier=rates.service_tier)
        if rates.long_context_above:
            text = self.words["above"].format(rates=text, tokens=f"{rates.long_context_above:,}")
        return text

    def _step(self, step: ArithmeticStep, name_model: bool) -> str:
        per = "1M" if step.per == MILLION else f"{step.per:,}"
        text = f"{step.quantity:,} × {self.usd(step.rate)} / {per} = {self.usd(step.amount)}"
        if step.list_rate:
            text = self.words["list_rate"].format(step=text, rate=f"{self.usd(step.list_rate)} / {per}")
        if step.assumed:
            text = self.words["assumed"].format(step=text)
        if name_model:
            text += f" ({self.name(step.model)})"
        return text


class Markdown(PlainText):
    def heading(self, text: str, level: int) -> str:
        return f"{'#' * level} {text}"

    def name(self, text: str) -> str:
        """In a code span whose fence is longer than any inside it."""
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        needs_padding = text != text.strip("` ") and not text.isspace()
        pad = " " if needs_padding else ""
        return f"{fence}{pad}{super().name(text)}{pad}{fence}"

    def code(self, text: str) -> str:
        return f"```json\n{text}\n```"
