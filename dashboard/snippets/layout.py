"""Lays evidence out as Markdown, plain text or JSON."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from msgspec import json, structs

from dashboard.formatting import exact_dollars
from dashboard.snippets.evidence import ArithmeticStep, Evidence, RateSource, RequestEvidence, SelectionTotals
from dashboard.snippets.wording import WORDS
from pricing.items import MILLION


class Format(NamedTuple):
    label: str
    suffix: str
    media_type: str


FORMATS = {
    "markdown": Format("Markdown", "md", "text/markdown; charset=utf-8"),
    "text": Format("Plain text", "txt", "text/plain; charset=utf-8"),
    "json": Format("JSON", "json", "application/json"),
}


def write(evidence: Evidence, form: str, language: str) -> str:
    words = WORDS[language]
    writer = Markdown(words) if form == "markdown" else PlainText(words)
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
            yield self._facts(self._totals(totals))
            if totals.requests > (listed := len(evidence.requests)):
                yield self.words["capped"].format(listed=listed, requests=f"{totals.requests:,}")
        for number, request in enumerate(evidence.requests, 1):
            if totals:
                yield self.heading(self.words["request"].format(number=number), 3)
            yield from self._request(request)

    def _facts(self, facts: Iterable[tuple[str, str]]) -> str:
        return "\n".join(f"- {self.words[key]}{self.words['colon']}{value}" for key, value in facts)

    def _totals(self, totals: SelectionTotals) -> Iterator[tuple[str, str]]:
        yield "requests", f"{totals.requests:,}"
        if totals.unpriced_requests:
            yield "unpriced_requests", f"{totals.unpriced_requests:,}"
        if totals.compared_requests < totals.requests:
            yield "cost", self.usd(totals.cost)
            yield "compared_requests", f"{totals.compared_requests:,}"
        if totals.compared_requests:
            yield from ((key, self.usd(getattr(totals, key))) for key in ("billed", "expected", "difference"))

    def _request(self, request: RequestEvidence) -> Iterator[str]:
        words, colon = self.words, self.words["colon"].rstrip()
        names = ("request_id", "response_id", "upstream_request_id", "timestamp", "provider", "model")
        facts = [(key, self.name(value)) for key in names if (value := getattr(request, key))]
        facts += [("status", words[request.status]), ("billed", self.usd(request.billed))]
        expected = self.usd(request.expected)
        if request.fee_left_out:
            expected += words["fee_left_out"]
        facts.append(("expected", expected))
        if request.difference is not None:
            facts.append(("difference", self.usd(request.difference)))
        yield self._facts(facts)
        if request.usage:
            yield words["usage"] + colon
            yield self.code(json.format(json.encode(request.usage), indent=0).decode())
        if request.rates and request.arithmetic:
            several = len({step.model for step in request.arithmetic}) > 1
            steps = [(f"item {step.item}", self._step(step, several)) for step in request.arithmetic]
            source = [("url", request.rates.url)] if request.rates.url else []
            yield self._rates(request.rates, request.timestamp[:10]) + colon
            yield self._facts([*steps, ("expected", self.usd(request.expected)), *source])

    def _rates(self, rates: RateSource, day: str) -> str:
        text = self.words[rates.source].format(day=day)
        if rates.discount_percent:
            text += self.words["discount"].format(percent=rates.discount_percent)
        if rates.markup_percent:
            text += self.words["markup"].format(percent=rates.markup_percent)
        text += self.words["tier"].format(tier=rates.service_tier)
        if rates.long_context_above:
            text += self.words["above"].format(tokens=f"{rates.long_context_above:,}")
        return text

    def _step(self, step: ArithmeticStep, name_model: bool) -> str:
        per = "1M" if step.per == MILLION else f"{step.per:,}"
        text = f"{step.quantity:,} × {self.usd(step.rate)} / {per} = {self.usd(step.amount)}"
        if step.list_rate:
            text += self.words["list_rate"].format(rate=f"{self.usd(step.list_rate)} / {per}")
        if step.assumed:
            text += self.words["assumed"]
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
