"""Turns the English sentences that 0.1.0 stored into codes and parameters.

A figure is read back as it was printed, so "$8.28" becomes exactly $8.28 and prints the same again. Sentences that do
not parse are kept whole, under the code `verbatim`.
"""

import json
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from importlib import import_module
from typing import Any

from django.db import migrations, models

Json = dict[str, Any]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MONTHS = "January February March April May June July August September October November December"
USD = r"−?\$[0-9,]+\.[0-9]+"
COUNT = r"[0-9,]+"
RATE = r"[0-9,]+\.[0-9]%"
DAY = r"[0-9]{1,2} \w{3}"
TIME = rf"[0-9:]{{5}} \S+ on {DAY}"
NO_MAIL_SERVER = "No mail server is set. Set TOKENBOOK_EMAIL_URL and restart."


def parse(pattern: str, text: str) -> tuple[str, ...]:
    found = re.fullmatch(pattern, text, re.DOTALL)
    if not found:
        raise ValueError(text)
    return found.groups(default="")


def ticks(text: str) -> int:
    return int(Decimal(re.sub("[$,]", "", text).replace("−", "-")) * 10**10) if text else 0


def count(text: str) -> int:
    return int(text.replace(",", "")) if text else 0


def rate(text: str) -> float | None:
    return None if text == "–" else float(Decimal(re.sub("[%,]", "", text)) / 100)


def day_near(text: str, since_us: int) -> str:
    """The sentence has no year. The day began at `since_us`, in a time zone that is within a day of UTC."""
    utc_day = (EPOCH + timedelta(microseconds=since_us)).date()
    for shift in (-1, 0, 1):
        day = utc_day + timedelta(days=shift)
        if text == f"{day.day} {MONTHS.split()[day.month - 1][:3]}":
            return day.isoformat()
    raise ValueError(text)


def cache_problem(alert: Any, since_us: int, change: str, impact: str, drop_pattern: str, impact_pattern: str) -> Json:
    provider, *subject_model = json.loads(alert.subject)
    listed, more = parse(rf"Since {TIME}: (.*?)(?:; and ({COUNT}) more)?\.", change)
    drops = []
    for clause in re.split(r"(?<= is usual); ", listed):
        now, calls, mode, model, usual = parse(rf"({RATE}|–) {drop_pattern}, where ({RATE}) is usual", clause)
        drops.append(
            {
                "model": subject_model[0] if subject_model else model,
                "streamed": mode == "streamed",
                "calls": count(calls),
                "rate": rate(now),
                "usual_rate": rate(usual),
            }
        )
    (amount,) = parse(rf"About ({USD}) {impact_pattern}|The cost is unknown, since the model has no price\.", impact)
    lost = ticks(amount) if amount else None
    return {"provider": provider, "since_us": since_us, "drops": drops, "more_drops": count(more), "lost": lost}


def hit_rate_drop(alert: Any, since_us: int, title: str, change: str, impact: str) -> Json:
    drop = rf"on ({COUNT}) (streamed|unstreamed) calls()"  # the model is in the subject
    return cache_problem(alert, since_us, change, impact, drop, r"more than at the usual hit rate\.")


def cache_fields_missing(alert: Any, since_us: int, title: str, change: str, impact: str) -> Json:
    drop = rf"of the input of ({COUNT}) (streamed|unstreamed) calls to (.*) came with cache fields"
    loss = r"of the usual savings is unaccounted for: it is lost, or else the cost is overstated\."
    return cache_problem(alert, since_us, change, impact, drop, loss)


def spend_spike(alert: Any, since_us: int, title: str, change: str, impact: str) -> Json:
    hours, spent, usual, top_spent, top_model = parse(
        rf"In the (?:hour|({COUNT}) hours) from {TIME} the project spent ({USD}), where ({USD}) is usual\."
        rf"(?: The largest part, ({USD}), went to (.*)\.)?",
        change,
    )
    (excess,) = parse(rf"({USD}) more than usual\.", impact)
    return {
        "since_us": since_us,
        "hours": count(hours) or 1,
        "spent": ticks(spent),
        "usual": ticks(usual),
        "excess": ticks(excess),
        "top_model": top_model,
        "top_model_spent": ticks(top_spent),
    }


CAUSES = {
    "Cache reads charged as plain input": "as_uncached",
    "A write charged at the other lifetime": "other_lifetime",
    "A different tier": "other_tier",
    "A markup, or unexplained": "other",
}


def billing_drift(alert: Any, since_us: int, title: str, change: str, impact: str) -> Json:
    day, requests, listed, more, billed, computed, cause = parse(
        rf"Since ({DAY}), ({COUNT}) requests to (.*?)(?:, and ({COUNT}) more)? were billed ({USD}), "
        rf"against a computed ({USD})\. ({'|'.join(CAUSES)})\.",
        change,
    )
    amount, direction = parse(rf"({USD}) (more|less) than computed\.", impact)
    return {
        "provider": alert.subject,
        "first_day": day_near(day, since_us),
        "requests": count(requests),
        "models": listed.split(", ", 2),
        "more_models": count(more),
        "billed": ticks(billed),
        "computed": ticks(computed),
        "overcharge": ticks(amount) if direction == "more" else -ticks(amount),
        "cause": CAUSES[cause],
    }


def unpriced_model(alert: Any, since_us: int, title: str, change: str, impact: str) -> Json:
    provider, model = json.loads(alert.subject)
    day, tokens, requests = parse(
        rf"Since ({DAY}), ({COUNT}) tokens in ({COUNT}) requests? could not be priced\.", change
    )
    (billed,) = parse(
        rf".* billed ({USD}), which cannot be checked\."
        r"|Their cost is left out of every total and budget, until you add a price and reprice\.",
        impact,
    )
    return {
        "provider": provider,
        "model": model,
        "first_day": day_near(day, since_us),
        "requests": count(requests),
        "tokens": count(tokens),
        "billed": ticks(billed),
    }


def budget(alert: Any, since_us: int, title: str, change: str, impact: str) -> Json:
    dimension, tag, name, threshold = parse(
        r"(?:(Project|User|Model)|Tag (.*?):) (.*) (?:has reached ([0-9]+)% of its budget|is heading over budget)",
        title,
    )
    month, year, spent, amount, unpriced = parse(
        rf"Spend in (\w+) ([0-9]{{4}}) is ({USD}) of ({USD})\.(?: Requests that could not be priced: ({COUNT})\.)?",
        change,
    )
    overrun, projected, projected_overrun = parse(
        rf"(?:It is ({USD}) over\. )?At this pace the month ends at ({USD}), (?:({USD}) over|within) budget\.", impact
    )
    return {
        "dimension": dimension.lower() if dimension else f"tag:{tag}",
        "name": name,
        "month": date(int(year), MONTHS.split().index(month) + 1, 1).isoformat(),
        "threshold": count(threshold) or None,
        "amount": ticks(amount),
        "spent": ticks(spent),
        "unpriced_requests": count(unpriced),
        "overrun": ticks(overrun),
        "projected": ticks(projected),
        "projected_overrun": ticks(projected_overrun),
    }


PARSERS = {
    "hit_rate_drop": hit_rate_drop,
    "cache_fields_missing": cache_fields_missing,
    "spend_spike": spend_spike,
    "billing_drift": billing_drift,
    "unpriced_model": unpriced_model,
    "budget": budget,
}


def details_of(alert: Any, since_us: int, title: str, change: str, impact: str) -> Json:
    try:
        return {"code": alert.kind, **PARSERS[alert.kind](alert, since_us, title, change, impact)}
    except ValueError:
        return {"code": "verbatim", "title_text": title, "change_text": change, "impact_text": impact}


def failure_of(text: str) -> Json:
    if text == NO_MAIL_SERVER:
        return {"code": "no_mail_server"}
    found = re.fullmatch(r"(\S+) answered ([0-9]{3})\.( Redirects are not followed\.)?", text)
    if found:
        code = "webhook_redirect" if found[3] else "webhook_status"
        return {"code": code, "params": {"host": found[1], "status": int(found[2])}}
    # The rest are the errors of outbound requests, which jobs stored too.
    return import_module("ingest.migrations.0004_job_codes").read_failures(text)[0]


def convert(apps: Any, schema_editor: Any) -> None:
    for alert in apps.get_model("dashboard", "Alert").objects.iterator():
        alert.details = details_of(alert, alert.since, alert.title, alert.change, alert.costing)
        alert.save(update_fields=["details"])
    # A delivery has the alert's sentences as they were when it was queued, which may differ from the alert's now.
    for delivery in apps.get_model("dashboard", "Delivery").objects.select_related("alert").iterator():
        data = delivery.message["data"]
        since_us = (datetime.fromisoformat(data["since"]) - EPOCH) // timedelta(microseconds=1)
        sentences = [data.pop(name) for name in ("title", "change", "costing")]
        delivery.details = details_of(delivery.alert, since_us, *sentences)
        delivery.save(update_fields=["details", "message"])
    for destination in apps.get_model("dashboard", "Destination").objects.exclude(failure=""):
        destination.last_failure = failure_of(destination.failure)
        destination.save(update_fields=["last_failure"])


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0001_initial")]

    operations = [
        migrations.RenameField("alert", "memory", "detector_state"),
        migrations.AddField("destination", "last_failure", models.JSONField(null=True)),
        migrations.AddField("alert", "details", models.JSONField(default=dict), preserve_default=False),
        migrations.AddField("delivery", "details", models.JSONField(default=dict), preserve_default=False),
        migrations.RunPython(convert),
        migrations.RemoveField("alert", "title"),
        migrations.RemoveField("alert", "change"),
        migrations.RemoveField("alert", "costing"),
        migrations.RemoveField("destination", "failure"),
    ]
