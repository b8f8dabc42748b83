"""Reads the English that 0.1.0 stored in rate cards and the price log back into codes and parameters.

A card keeps its id, since requests refer to it.
"""

import json
import re
from decimal import Decimal
from typing import Any

from django.db import migrations, models

ORIGINS = {
    "updated_catalog": r"genai-prices as of (?P<day>.*)",
    "bundled_catalog": r"genai-prices (?P<version>.*)",
    "operator": r"set by (?P<author>.*) on (?P<day>.*)",
    "free_variant": r"a free variant",
}
MODIFIERS = {
    "peak_hours": r"Peak hours cost (?P<factor>.*)× the off-peak rates\.",
    "region_us": r"US-only processing costs (?P<factor>.*)× the global rates\.",
    "region_residency": r"Data residency costs (?P<factor>.*)× the global rates\.",
    "region_vertex-regional": r"A regional Vertex AI endpoint costs (?P<factor>.*)× the global rates\.",
    "tier_ratio": r"The (?P<tier>\w+) rates keep the ratio to standard that was first listed on (?P<day>.*)\.",
    "tier_factor": r"The (?P<tier>\w+) tier costs (?P<factor>.*)× the standard rates\.",
    "alias": r"The operator prices (?P<alias>.*) as (?P<model>.*)\.",
    "operator_factor": r"The operator's factor of (?P<factor>\S+) for (?P<provider>.*) applies\.",
    "maker_list_price": r"Billed by (?P<provider>.*), and priced at the list price of (?P<maker>.*)\.",
}
ASSUMPTIONS = {
    "catalog_fee": r"the catalog's fee for this model",
    "catalog_ratio": r"derived from the catalog's ratio for this model",
    "standard_rate": r"the list has no rate for this tier; derived from its standard rate",
    "uncached_input_rate": r"the list has none; the uncached input rate stands in",
    "cache_read_rate": r"the list has none; the cache read rate stands in",
    "cache_write_rate": r"the list has none; the cache write rate stands in",
    "output_rate": r"the list has none; the output rate stands in",
    "typical_fee": r"the list has none; a typical fee stands in",
    "maker_rate": r"(?P<provider>.*) does not list this model; its maker's rate stands in",
}
# Any other item's label is its name, with spaces for underscores.
ITEMS_BY_LABEL = {
    "audio input": "input_audio",
    "image input": "input_image",
    "video input": "input_video",
    "cache write 1 h": "cache_write_1h",
    "cache write 12 h": "cache_write_12h",
    "audio output": "output_audio",
    "image output": "output_image",
    "video output": "output_video",
    "request fee": "request",
    "web search preview tool": "web_search_preview",
    "rerank search unit": "search_unit",
    "citation tokens": "citation",
    "image tool input tokens": "image_tool_input",
    "image tool output tokens": "image_tool_output",
    "document pages": "page",
}


def match(pattern: str, text: str) -> Any:
    return re.fullmatch(pattern, text, re.DOTALL)


def number(text: str) -> int:
    return int(text.replace(",", ""))


def read_message(text: str, patterns: dict[str, str]) -> dict[str, Any]:
    for code, pattern in patterns.items():
        if found := match(pattern, text):
            return {"code": code, "params": found.groupdict()}
    raise ValueError(f"A stored rate card says {text!r}, which Tokenbook 0.1.0 never wrote.")


def read_modifier(text: str, alias_targets: list[str]) -> dict[str, Any]:
    modifier = read_message(text, MODIFIERS)
    if modifier["code"] == "alias":
        # A target's own name may hold " as ".
        for target in alias_targets:
            if found := match(rf"The operator prices (?P<alias>.*) as (?P<model>{re.escape(target)})\.", text):
                modifier["params"] = found.groupdict()
    return modifier


def convert_cards(apps: Any, schema_editor: object) -> None:
    rules = apps.get_model("pricing", "PriceRule").objects
    alias_targets = sorted(set(rules.filter(target__contains=" as ").values_list("target", flat=True)), key=len)
    for row in apps.get_model("pricing", "RateCard").objects.all():
        card = json.loads(row.text)
        card["origin"] = read_message(card["origin"], ORIGINS)
        card["modifiers"] = [read_modifier(text, alias_targets) for text in card["modifiers"]]
        card["assumed"] = {item: read_message(text, ASSUMPTIONS) for item, text in card["assumed"].items()}
        row.text = json.dumps(card, ensure_ascii=False, separators=(",", ":"))
        row.save(update_fields=["text"])


def read_rule(text: str) -> dict[str, Any]:
    if found := match(r"(.*?): priced as (.*)", text):
        rule = {"kind": "alias", "target": found[2]}
    elif found := match(r"(.*): ([\d.]+)% (below|above) list prices", text):
        rule = {"kind": "factor", "percent": f"-{found[2]}" if found[3] == "below" else found[2]}
    else:
        found = match(r"(.*): (.*)", text)
        rule = {"kind": "price", "rates": []}
        for part in found[2].split(", "):
            if rate := match(r"(.*) \$([\d.]+)(?: per [\d,]+)?", part):
                rule["rates"].append([ITEMS_BY_LABEL.get(rate[1], rate[1].replace(" ", "_")), rate[2]])
            elif part:
                rule["other_rates"] = int(part.split()[0])
    subject = found[1]
    if dated := match(r"(.*) from (\d{4}-\d\d-\d\d)", subject):
        subject, rule["since"] = dated.groups()
    if rule["kind"] == "factor":
        rule["provider"] = subject
    elif both := match(r"(.+) at (.+)", subject):
        rule["model"], rule["provider"] = both.groups()
    else:
        rule["model"] = subject
    return rule


def read_summary(text: str) -> tuple[str, dict[str, Any]]:
    if found := match(r"Repriced (.*)", text):
        return "repriced", {"month": "" if found[1] == "all months" else found[1]}
    if found := match(r"Updated the catalog, with ([\d,]+) models", text):
        return "updated_catalog", {"models": number(found[1])}
    verb, rules = text.split(" ", 1)
    kind = {"Set": "set_rules", "Removed": "removed_rules"}[verb]
    if found := match(r"([\d,]+) rules: (.*)", rules):
        count, names = number(found[1]), found[2]
        if count > 5:
            names = names.removesuffix(" and others")
        return kind, {"count": count, "names": names.split(", ")}
    return kind, {"rule": read_rule(rules.removeprefix("the rule for "))}


def read_outcome(text: str) -> dict[str, int] | None:
    if found := match(r"Changed none of (\S+) requests", text):
        return {"checked": number(found[1])}
    changed = r"Changed (\S+) of (\S+) requests: cost from \$(\S+) to \$(\S+), unpriced from (\S+) to (\S+)"
    if found := match(changed, text):
        return {
            "requests": number(found[1]),
            "checked": number(found[2]),
            "cost_before": int(Decimal(found[3]).scaleb(10)),
            "cost_after": int(Decimal(found[4]).scaleb(10)),
            "unpriced_before": number(found[5]),
            "unpriced_after": number(found[6]),
        }
    return None


def convert_log(apps: Any, schema_editor: object) -> None:
    for change in apps.get_model("pricing", "PriceChange").objects.all():
        change.kind, change.params = read_summary(change.summary)
        change.outcome = read_outcome(change.outcome_text)
        change.save()


class Migration(migrations.Migration):
    dependencies = [("pricing", "0001_initial")]
    operations = [
        migrations.RenameField("pricechange", "outcome", "outcome_text"),
        migrations.AddField(
            "pricechange",
            "kind",
            models.TextField(
                choices=[
                    ("set_rules", "Set Rules"),
                    ("removed_rules", "Removed Rules"),
                    ("updated_catalog", "Updated Catalog"),
                    ("repriced", "Repriced"),
                ],
                default="",
            ),
            preserve_default=False,
        ),
        migrations.AddField("pricechange", "params", models.JSONField(default=dict)),
        migrations.AddField("pricechange", "outcome", models.JSONField(null=True)),
        migrations.RunPython(convert_log),
        migrations.RemoveField("pricechange", "summary"),
        migrations.RemoveField("pricechange", "outcome_text"),
        migrations.RunPython(convert_cards),
    ]
