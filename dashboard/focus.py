"""A statement in FOCUS 1.2, the FinOps Foundation's format for bills. Its rows add up to the statement's total."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from dashboard import exports
from dashboard.api.shapes import instant
from dashboard.statements import cents
from dashboard.statements.charges import Charge, Charges
from pricing.items import BUCKETS
from pricing.money import to_usd

COLUMNS = (
    *("BilledCost", "EffectiveCost", "ListCost", "ContractedCost", "BillingCurrency"),
    *("BillingPeriodStart", "BillingPeriodEnd", "ChargePeriodStart", "ChargePeriodEnd"),
    *("ChargeCategory", "ChargeClass", "ChargeFrequency", "ChargeDescription"),
    *("ConsumedQuantity", "ConsumedUnit", "PricingQuantity", "PricingUnit"),
    *("ProviderName", "PublisherName", "InvoiceIssuerName", "InvoiceId", "BillingAccountId", "BillingAccountName"),
    *("SubAccountId", "SubAccountName", "ServiceCategory", "ServiceSubcategory", "ServiceName"),
    *("x_Model", "x_Item", "x_UnpricedRequests", "x_StatementStatus"),
)
_DESCRIPTIONS = {
    "uncached_input": "Uncached input tokens",
    "cache_read": "Cache read tokens",
    "cache_write": "Cache write tokens",
    "output": "Output tokens",
    "all_tokens": "Tokens of every kind",
    "other_usage": "Tools, and other usage that is not priced by token",
    "subscription": "Share of a flat subscription's fee",
    "invoice_difference": "Share of the difference between the invoice and recorded usage",
    "unused_invoice": "Invoice with no recorded usage",
    "adjustment": "Later change to a month that was closed",
}


class _Usage(NamedTuple):
    item: str
    tokens: int | None  # `None` for what is counted in requests
    list_cost: int  # ticks


def focus_csv(statement: Charges, guard: Callable[[str], str], *, is_demo: bool, start: str) -> Iterator[str]:
    columns = (*COLUMNS, "x_Demo") if is_demo else COLUMNS
    since, until = instant(statement.start), instant(statement.end)
    in_every_row = {
        "BillingCurrency": "USD",
        "BillingPeriodStart": since,
        "BillingPeriodEnd": until,
        "ChargePeriodStart": since,
        "ChargePeriodEnd": until,
        "ServiceCategory": "AI and Machine Learning",
        "ServiceSubcategory": "Generative AI",
        "x_StatementStatus": "closed" if statement.closed else "open",
        "x_Demo": exports.DEMO_NOTICE,
    }
    rows = (in_every_row | _names(charge, guard) | row for charge in statement.rows for row in _rows(charge))
    return exports.csv_chunks(columns, ([row.get(name) for name in columns] for row in rows), start=start)


def _names(charge: Charge, guard: Callable[[str], str]) -> dict[str, Any]:
    provider, model = guard(charge.provider or "unknown"), guard(charge.model)
    of_provider = ("ProviderName", "PublisherName", "InvoiceIssuerName", "BillingAccountId", "BillingAccountName")
    return dict.fromkeys(of_provider, provider) | {
        "SubAccountId": f"project-{charge.project_id}" if charge.project else None,
        "SubAccountName": guard(charge.project),
        "ServiceName": model or provider,
        "x_Model": model,
    }


def _rows(charge: Charge) -> Iterator[dict[str, Any]]:
    is_fee = charge.subscription and charge.totals.requests and charge.invoice_share > 0
    yield from _usage_rows(charge, fee=charge.invoice_share if is_fee else 0)
    if is_fee:
        # FOCUS bills a prepayment in a row of its own, and counts its effective cost in the usage that it covers.
        purchase = {"ChargeCategory": "Purchase", "ChargeFrequency": "Recurring", "EffectiveCost": cents.text(0)}
        yield _amount_row("subscription", charge.invoice_share) | purchase | _priced_by(Decimal(1), "Units")
    elif charge.invoice_share:
        yield _amount_row("unused_invoice" if charge.is_unused_invoice else "invoice_difference", charge.invoice_share)
    if charge.adjustment:
        yield _amount_row("adjustment", charge.adjustment) | {"ChargeClass": "Correction"}


def _usage_rows(charge: Charge, fee: int) -> Iterator[dict[str, Any]]:
    parts = _parts(charge)
    list_costs = [part.list_cost for part in parts]
    shares = zip(parts, _spread(charge.usage, list_costs), _spread(fee, list_costs), strict=True)
    for position, (part, billed, of_fee) in enumerate(shares):
        list_cost = _decimal(to_usd(part.list_cost))
        yield {
            **_item(part.item),
            **_quantities(part.tokens, charge.totals.requests),
            "ChargeCategory": "Usage",
            "ChargeFrequency": "Usage-Based",
            "BilledCost": cents.text(billed),
            "EffectiveCost": cents.text(billed + of_fee),
            "ListCost": list_cost,
            "ContractedCost": list_cost if charge.subscription else cents.text(billed),
            "x_UnpricedRequests": 0 if position else charge.totals.unpriced_requests,  # once, so that it can be summed
        }


def _parts(charge: Charge) -> list[_Usage]:
    """Each token is in exactly one."""
    totals, by_token = charge.totals, sum(charge.bucket_costs.values())
    if not (totals.requests or charge.usage):
        return []
    if not totals.total:
        return [_Usage("other_usage", None, totals.cost)]
    if not by_token and (totals.cost or charge.usage):  # there is money, but no rate to tell its kinds of token apart
        return [_Usage("all_tokens", totals.total, totals.cost)]
    buckets = [_Usage(name, getattr(totals, name), charge.bucket_costs[name]) for name in BUCKETS]
    parts = [*buckets, _Usage("other_usage", None, totals.cost - by_token)]
    return [part for part in parts if part.tokens or part.list_cost]


def _spread(total: int, weights: Sequence[int]) -> list[int]:
    """Whole cents, in proportion."""
    whole = sum(weights) or 1
    return cents.apportion(total, [total * cents.CENT * weight // whole for weight in weights])


def _amount_row(item: str, amount: int) -> dict[str, Any]:
    costs = dict.fromkeys(("BilledCost", "EffectiveCost", "ListCost", "ContractedCost"), cents.text(amount))
    return _item(item) | costs | {"ChargeCategory": "Adjustment", "ChargeFrequency": "One-Time"}


def _item(item: str) -> dict[str, Any]:
    return {"x_Item": item, "ChargeDescription": _DESCRIPTIONS[item]}


def _quantities(tokens: int | None, requests: int) -> dict[str, Any]:
    if tokens is None:
        consumed, unit, pricing = requests, "Requests", _priced_by(Decimal(requests), "Requests")
    else:
        consumed, unit, pricing = tokens, "Tokens", _priced_by(Decimal(tokens).scaleb(-6), "1000000 Tokens")
    return {"ConsumedQuantity": _decimal(Decimal(consumed)), "ConsumedUnit": unit} | pricing


def _priced_by(quantity: Decimal, unit: str) -> dict[str, Any]:
    return {"PricingQuantity": _decimal(quantity), "PricingUnit": unit}


def _decimal(number: Decimal) -> str:
    """Always with a point, so that no reader takes the column for whole numbers."""
    text = f"{number.normalize():f}"
    return text if "." in text else f"{text}.0"
