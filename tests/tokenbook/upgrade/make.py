"""Writes the files beside it: jobs, rate cards and a price log as Tokenbook 0.1.0 stored and showed them.

Run it with the folder of a 0.1.0 checkout: `python -m tests.tokenbook.upgrade.make FOLDER`.
"""

import gzip
import html
import json
import re
import sys
import tempfile
from pathlib import Path

import genai_prices

from tests.catalogs import published
from tests.deployment import Deployment
from tests.events import MODEL, MONTH, RATES, event

HERE = Path(__file__).parent
PASSWORD = "correct horse battery"
PEAK_HOURS = [f"2026-09-15T{hour:02}:00:00Z" for hour in (2, 7, 14, 20)]
EVENTS = [
    event("operator", write=100, read=100),
    event("derived", write=100, read=100, model="only-input", service_tier="batch"),
    event("alias", model="prod as such"),
    event("odd alias", model="odd"),
    event("relay", model="o3", provider="relay"),
    event("borrowed", model="claude-sonnet-4-6", provider="groq"),
    event("free", model="any:free", provider="openrouter"),
    event("updated", model="claude-novel-9"),
    event("us", model="claude-opus-4-6", usage={"input_tokens": 9, "output_tokens": 9, "inference_geo": "us"}),
    event("ratio", write=100, read=100, model="claude-haiku-4-5"),
    *(event(f"peak {at}", model="deepseek-v4-pro", provider="deepseek", timestamp=at) for at in PEAK_HOURS),
    *(
        event(f"{model} {tier}", model=model, provider=provider, service_tier=tier)
        for provider, model in [("openai", "gpt-5"), ("google", "gemini-2.5-flash"), ("anthropic", "claude-opus-4-6")]
        for tier in ("batch", "flex", "priority")
    ),
]
RULES = f"""
from datetime import date
from django.contrib.auth.models import User
from pricing import litellm, rules
from pricing.items import ITEMS
from pricing.models import PriceRule as Rule
from pricing.sheet import Slot
from decimal import Decimal
User.objects.create_superuser("ada", password={PASSWORD!r})
def save(*new): rules.save_rules(list(new), "ada on call")
rates = {{"input_cost_per_token": "0.000002"}}
save(Rule(model="only-input", rates=rates))
save(Rule(model="claude-haiku-4-5", provider="anthropic", since=date(2026, 1, 1), rates=rates))
save(Rule(model="a as b", rates=rates), Rule(model="other", rates=rates))
save(*(Rule(model=f"m{{n}}", rates=rates) for n in range(7)))
every = [*map(Slot, ITEMS), Slot("output", "batch")]
save(Rule(model="every: item", rates=litellm.write_rates(dict.fromkeys(every, Decimal("0.0000125")))))
save(Rule(kind="alias", model="prod as such", target="claude-sonnet-4-6"))
save(Rule(kind="alias", model="odd", target="a as b"))
save(Rule(kind="factor", provider="relay", factor="1.2"))
save(Rule(kind="factor", provider="google", factor="0.875", since=date(2026, 2, 1)))
rules.remove_rules(list(Rule.objects.filter(model="other")), "ada")
"""
JOBS = f"""
from ingest import catalog, jobs, recording
from ingest.ledger.bills.importing import apply_bill, remove_bill
from ingest.ledger.reprice import reprice
from ingest.models import Bill, Job, Project
from ingest.sources import demo
from ingest.subscription import settle_spend
from tokenbook import schedule
def start_each_kind():
    jobs.start(reprice, "Preview repricing August 2026", None, month={MONTH!r}, author="ada", dry_run=True)
    jobs.start(reprice, "Reprice all months", None, month="", author="ada", dry_run=False)
    jobs.start(catalog.update, "Update the catalog", None, author="ada", url="no address")
    jobs.start(settle_spend, "Settle the spend of shop", None, project_id=Project.objects.get(name="shop").pk)
    jobs.start(recording.retry, "Retry the set-aside events", None)
    jobs.start(apply_bill, "Match a bill", None, bill_id=Bill.objects.get().pk)
    jobs.start(demo.fill, "Fill the demo project", None)
"""
UNFINISHED = """
start_each_kind()
jobs.start(remove_bill, "Remove a bill", None, bill_id=Bill.objects.get().pk)
Job.objects.filter(pk=Job.objects.filter(state="waiting").first().pk).update(state="running", attempts=1)
"""
PAGES = ["/prices/changes", "/prices/jobs/1", "/prices/jobs/2", "/prices/jobs/3"]


def shown(server):
    """Each request's price from the API, and the text of the pages that show jobs and the price log."""
    key = server.manage("create_key", "shop", "--scope", "read")
    fields = ("cost", "cost_lines", "price")
    requests = server.get(key, "requests")["results"]
    found = {request["request_id"]: {name: request[name] for name in fields} for request in requests}
    server.http.get("/login")
    token = server.http.cookies["csrftoken"]
    server.http.post("/login", data={"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": token})
    for path in PAGES:
        page = server.http.get(path, follow_redirects=True).raise_for_status().text
        parts = re.findall(r'<(?:td|h1|p class="notice)[^>]*>(.*?)</(?:td|h1|p)>', page, re.DOTALL)
        found[path] = [html.unescape(" ".join(re.sub("<[^>]*>", " ", part).split())) for part in parts]
    for (pk,) in server.query("SELECT id FROM ingest_request"):
        if assumptions := re.findall("Assumed: [^<]*", server.http.get(f"/requests/{pk}").raise_for_status().text):
            found[f"/requests/{pk}"] = assumptions
    return found


def main(checkout):
    with tempfile.TemporaryDirectory() as scratch:
        with Deployment(scratch, (sys.executable, f"{checkout}/manage.py")) as server:
            (server.folder / "catalog.json").write_text(published())
            (server.folder / "bill.csv").write_text("request_id,cost\noperator,0.1\n")
            server.manage("update_prices", "--file", "catalog.json")
            server.manage("shell", "-c", RULES)
            server.set_prices(RATES | {"input_cost_per_token": 9e-6})
            assert server.post(server.manage("create_key", "shop"), EVENTS).json()["accepted"] == len(EVENTS)
            server.post(server.manage("create_key", "demo"), event("real", model=MODEL))  # so that the demo fails
            server.manage("import_bill", "bill.csv", "--project", "shop", "--provider", "anthropic")
            server.set_prices()
            server.kill()
            server.manage("shell", "-c", JOBS + "start_each_kind(); jobs.run_waiting(); schedule.run_due()")
            server.manage("reprice", "--month", MONTH)
            server.start()
            expected = {"genai_prices": genai_prices.__version__, "shown": shown(server)}
        server.manage("shell", "-c", JOBS + UNFINISHED)
        server.manage("backup", copy := server.folder / "copy.sqlite3")
        (HERE / "0.1.0.sqlite3.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
        (HERE / "0.1.0.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
