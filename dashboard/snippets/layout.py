"""Lays evidence out as Markdown, plain text or JSON."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from msgspec import json, structs

from dashboard.formatting import exact_dollars
from dashboard.snippets.evidence import Call, Evidence, Rates, Step, Sums
from dashboard.snippets.wording import WORDS
from pricing.items import MILLION


class Format(NamedTuple):
    label: str
    suffix: str
    media: str


FORMATS = {
    "markdown": Format("Markdown", "md", "text/markdown; charset=utf-8"),
    "text": Format("Plain text", "txt", "text/plain; charset=utf-8"),
    "json": Format("JSON", "json", "application/json"),
}


def write(evidence: Evidence, form: str, language: str) -> str:
    writer = (Markdown if form == "markdown" else PlainText)(WORDS[language])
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
        """For whatever a sender chose, which must stay on its line."""
        return "".join(char if char.isprintable() else f"\\u{ord(char):04x}" for char in text)

    def code(self, text: str) -> str:
        return text

    def usd(self, amount: str | None) -> str:
        if amount is None:
            return self.words["unknown"]
        # Two dollar signs would start a formula in many Markdown readers.
        return exact_dollars(Decimal(amount)).replace("$", "").replace("−", "-") + " USD"

    def question(self, evidence: Evidence) -> str:
        if sums := evidence.totals:
            key = "ask many" if sums.billed == sums.expected else "ask many differing"
            counts = {"requests": f"{sums.requests:,}", "compared": f"{sums.compared_requests:,}"}
            return self.words[key].format(billed=self.usd(sums.billed), expected=self.usd(sums.expected), **counts)
        (call,) = evidence.requests
        key = f"ask {call.cause}" if call.cause else "ask"
        return self.words[key].format(billed=self.usd(call.billed), expected=self.usd(call.expected))

    def blocks(self, evidence: Evidence) -> Iterator[str]:
        yield self.heading(self.words["title"], 2)
        yield self.question(evidence)
        if sums := evidence.totals:
            yield self._facts(self._sums(sums))
            if sums.requests > (listed := len(evidence.requests)):
                yield self.words["capped"].format(listed=listed, requests=f"{sums.requests:,}")
        for number, call in enumerate(evidence.requests, 1):
            if sums:
                yield self.heading(self.words["request"].format(number=number), 3)
            yield from self._call(call)

    def _facts(self, facts: Iterable[tuple[str, str]]) -> str:
        return "\n".join(f"- {self.words[key]}{self.words['colon']}{value}" for key, value in facts)

    def _sums(self, sums: Sums) -> Iterator[tuple[str, str]]:
        yield "requests", f"{sums.requests:,}"
        if sums.unpriced_requests:
            yield "unpriced_requests", f"{sums.unpriced_requests:,}"
        if sums.compared_requests < sums.requests:
            yield "cost", self.usd(sums.cost)
            yield "compared_requests", f"{sums.compared_requests:,}"
        if sums.compared_requests:
            yield from ((key, self.usd(getattr(sums, key))) for key in ("billed", "expected", "difference"))

    def _call(self, call: Call) -> Iterator[str]:
        words, colon = self.words, self.words["colon"].rstrip()
        names = ("request_id", "response_id", "upstream_request_id", "timestamp", "provider", "model")
        facts = [(key, self.name(value)) for key in names if (value := getattr(call, key))]
        facts += [("status", words[call.status]), ("billed", self.usd(call.billed))]
        facts.append(("expected", self.usd(call.expected) + words["fee_left_out"] * call.fee_left_out))
        if call.difference is not None:
            facts.append(("difference", self.usd(call.difference)))
        yield self._facts(facts)
        if call.usage:
            yield words["usage"] + colon
            yield self.code(json.format(json.encode(call.usage), indent=0).decode())
        if call.rates and call.arithmetic:
            several = len({step.model for step in call.arithmetic}) > 1
            steps = [(f"item {step.item}", self._step(step, several)) for step in call.arithmetic]
            source = [("url", call.rates.url)] if call.rates.url else []
            yield self._rates(call.rates, call.timestamp[:10]) + colon
            yield self._facts([*steps, ("expected", self.usd(call.expected)), *source])

    def _rates(self, rates: Rates, day: str) -> str:
        text = self.words[rates.source].format(day=day) + self.words["tier"].format(tier=rates.service_tier)
        above = rates.long_context_above
        return text + self.words["above"].format(tokens=f"{above:,}") if above else text

    def _step(self, step: Step, name_model: bool) -> str:
        per = "1M" if step.per == MILLION else f"{step.per:,}"
        text = f"{step.quantity:,} × {self.usd(step.rate)} / {per} = {self.usd(step.amount)}"
        return text + self.words["assumed"] * step.assumed + f" ({self.name(step.model)})" * name_model


class Markdown(PlainText):
    def heading(self, text: str, level: int) -> str:
        return f"{'#' * level} {text}"

    def name(self, text: str) -> str:
        """In a code span whose fence is longer than any inside it."""
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        pad = " " * (text != text.strip("` ") and not text.isspace())
        return f"{fence}{pad}{super().name(text)}{pad}{fence}"

    def code(self, text: str) -> str:
        return f"```json\n{text}\n```"
