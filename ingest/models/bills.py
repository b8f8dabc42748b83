"""Imported bills. Of a file, only the ids, times, models and amounts are kept, and a hash of a daily row's account."""

import re
from decimal import Decimal
from typing import Any, NamedTuple, Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from ingest.models.requests import project_field
from pricing.money import to_usd


class BillUnit(NamedTuple):
    """What a file's amounts were written in, and the dollars that each was stored as."""

    name: str = "USD"  # such as "EUR", "¥" or "credits"; empty if the file names none
    rate: Decimal = Decimal(1)

    @classmethod
    def of(cls, notes: list[Any]) -> Self:
        for note in notes:
            if note["code"] in ("converted", "converted_unnamed") and Decimal(note["rate"]) != 1:
                return cls(note.get("unit", ""), Decimal(note["rate"]))
        return cls()

    @property
    def is_foreign_money(self) -> bool:
        """Its rate then gave real USD. Dollars and credits are the provider's own, which may have a unit cost."""
        return self.name != "USD" and bool(re.fullmatch(r"[A-Z]{3,4}|kr|[A-Z]{1,2}[$¥]|[£¥₠-⃀฿]", self.name))

    def amount(self, ticks: int) -> Decimal:
        """As the file wrote it, to six decimals: later ones would show how its rows were rounded to ticks."""
        return to_usd(ticks) if self.rate == 1 else round(to_usd(ticks) / self.rate, 6)


class Bill(models.Model):
    """One imported file, or days pulled from a cost API.

    Where two bills hold the same request or day, the one with the higher id counts.
    """

    class State(models.TextChoices):
        READING = "reading", _("Reading")  # its rows are still being stored, and count for nothing
        MATCHING = "matching", _("Matching")
        READY = "ready", _("Ready")
        REMOVING = "removing", _("Removing")

    project = project_field()
    provider = models.TextField()
    name = models.TextField()  # the file's
    digest = models.TextField()  # of the provider and the charges, so a re-saved file has the same one
    daily = models.BooleanField()
    state = models.TextField(choices=State, default=State.READING)
    # Both hold codes with their parameters, which `ingest.bills.messages` words.
    notes = models.JSONField(default=list)  # how the file was read: the columns and the rate
    problems = models.JSONField(default=list)  # why each of the first bad rows was left out
    bad_rows = models.BigIntegerField(default=0)
    imported_at = models.BigIntegerField()  # microseconds since 1970

    rows = models.BigIntegerField()
    amount = models.BigIntegerField()
    rounding = models.BigIntegerField(default=0)  # how far rounding may have moved one request's charge
    repeated = models.BigIntegerField(default=0)  # rows that repeat an earlier one in every cell
    matched = models.BigIntegerField(default=0)
    matched_amount = models.BigIntegerField(default=0)
    unmatched = models.BigIntegerField(default=0)
    unmatched_amount = models.BigIntegerField(default=0)
    replaced = models.BigIntegerField(default=0)
    replaced_amount = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="bill_once")]

    @property
    def unit(self) -> BillUnit:
        return BillUnit.of(self.notes)

    @property
    def is_pulled(self) -> bool:
        return any(note["code"] == "pulled" for note in self.notes)


class BillLine(models.Model):
    """A row of a bill that charges by request."""

    MATCHED, UNMATCHED, REPLACED = "matched", "unmatched", "replaced"

    pk = models.CompositePrimaryKey("bill_id", "number")
    bill_id = models.BigIntegerField()
    number = models.BigIntegerField()  # its line in the file
    project_id = models.BigIntegerField()
    request_id = models.TextField()
    timestamp = models.BigIntegerField(null=True)
    model = models.TextField()
    amount = models.BigIntegerField()
    state = models.TextField()  # one of the three above, or empty until it is first looked at

    class Meta:
        indexes = [
            models.Index(fields=["project_id", "request_id"], name="bill_line_id"),
            models.Index(fields=["bill_id", "number"], condition=Q(state="unmatched"), name="bill_line_unmatched"),
        ]


class BillDay(models.Model):
    """What a daily bill charges for one model over one of its days, or hours. A day with no charge has a row of 0."""

    bill = models.ForeignKey(Bill, models.CASCADE, related_name="days")
    day = models.DateField()  # in the bill's own time zone
    start = models.BigIntegerField()  # microseconds since 1970
    end = models.BigIntegerField()  # not included
    account = models.TextField()  # a column's name and a hash, such as `workspace:5f3a…`; empty if it does not say
    model = models.TextField()  # as the bill writes it; empty if it does not say
    amount = models.BigIntegerField()
    rounding = models.BigIntegerField()  # how far the rounding of the file's rows may have moved the amount
    has_included = models.BooleanField(default=False)  # some calls were not charged, as under Cursor's plans
