from ingest.models.bills import Bill, BillDay, BillLine
from ingest.models.changes import Author, Change
from ingest.models.projects import Key, Membership, Project
from ingest.models.requests import CallKey, Label, Request, Tombstone
from ingest.models.rollups import DailyRollup, HourlyRollup, MonthlyRollup, Session
from ingest.models.work import Batch, FailedEvent, Job, LastRun

__all__ = [
    "Author",
    "Batch",
    "Bill",
    "BillDay",
    "BillLine",
    "CallKey",
    "Change",
    "DailyRollup",
    "FailedEvent",
    "HourlyRollup",
    "Job",
    "Key",
    "Label",
    "LastRun",
    "Membership",
    "MonthlyRollup",
    "Project",
    "Request",
    "Session",
    "Tombstone",
]
