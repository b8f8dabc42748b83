import csv
import io
from datetime import date, timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command

from ingest.ledger.verify import adopt_time_zone
from ingest.models import Project
from tests.events import MODEL, event


class Books:
    """Drives statements as an operator does: by events, commands and the API."""

    def __init__(self, send, client, settings, folder):
        self.send, self.client, self.settings, self.folder = send, client, settings, folder
        self.sent = 0

    def manage(self, *arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output, stderr=output)
        return output.getvalue()

    def spend(self, usd, when="2026-05-10", project="shop", team=None, **fields):
        """One request that costs `usd`. Returns its id."""
        self.sent += 1
        fields["timestamp"] = when if "T" in when else f"{when}T12:00:00Z"
        fields["tags"] = fields.get("tags", {}) | ({"team": team} if team else {})
        tokens = int(Decimal(usd) / Decimal("0.000002"))
        to = Project.objects.get_or_create(name=project)[0]
        self.send(event(f"r{self.sent}", tokens, output=0, **fields), to=to)
        return f"r{self.sent}"

    def invoice(self, month, amount, *projects, provider="anthropic"):
        named = ["--project", *projects] if projects else []
        return self.manage("record_invoice", month, amount, "--provider", provider, *named)

    def bill(self, text, project="shop", provider="anthropic"):
        self.sent += 1
        path = self.folder / f"bill-{self.sent}.csv"
        path.write_text(text)
        self.manage("import_bill", path, "--provider", provider, "--project", project)

    def daily_bill(self, month, usd_a_day, days=None, **whose):
        first = date.fromisoformat(f"{month}-01")
        dates = [day for n in range(days or 31) if (day := first + timedelta(n)).month == first.month]
        self.bill("date,model,cost_usd\n" + "".join(f"{day},{MODEL},{usd_a_day}\n" for day in dates), **whose)

    def move_to(self, zone):
        self.settings.TIME_ZONE = zone
        for project in Project.objects.all():
            adopt_time_zone(project.pk, zone)

    def statement(self, month, group_by="tag:team", **query):
        """As staff see it. Its lines must add up."""
        reply = self.client.get(f"/api/v1/statements/{month}", {"group_by": group_by, **query})
        assert reply.status_code == 200, reply.text
        found = reply.json()
        lines = [*found["lines"], *filter(None, [found["rest"]])]
        for name in ("usage", "invoice_share", "adjustment"):
            assert sum(Decimal(line[name]) for line in lines) == Decimal(found[name])
        for line in lines:
            parts = [Decimal(line[name]) for name in ("usage", "invoice_share", "adjustment")]
            assert sum(parts) == Decimal(line["amount"])
        assert sum(Decimal(line["amount"]) for line in lines) == Decimal(found["total"])
        return found

    def amounts(self, month, group_by="tag:team", column="amount", **query):
        return {line["key"]: line[column] for line in self.statement(month, group_by, **query)["lines"]}

    def total(self, month, **query):
        return self.statement(month, "project", **query)["total"]

    def focus_total(self, month, **query):
        text = self.client.get(f"/api/v1/statements/{month}/focus.csv", query).getvalue().decode("utf-8-sig")
        return f"{sum(Decimal(row['BilledCost']) for row in csv.DictReader(io.StringIO(text))):.2f}"

    def reasons(self, month):
        listed = self.statement(month, "project")["adjustments"]
        return [(row["month"], row["amount"], *(reason["code"] for reason in row["reasons"])) for row in listed]

    def every_grouping(self, month):
        return [self.statement(month, name) for name in ("project", "provider", "model", "day", "user", "tag:team")]


@pytest.fixture
def books(send, admin_client, settings, tmp_path):
    settings.TIME_ZONE = "UTC"  # so that it is put back after a command has set it
    return Books(send, admin_client, settings, tmp_path)
