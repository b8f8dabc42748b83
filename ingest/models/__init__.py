from ingest.models.bills import Bill, BillDay, BillLine
from ingest.models.projects import Key, Project
from ingest.models.requests import CallKey, Label, Request, Tombstone
from ingest.models.rollups import DailyRollup, HourlyRollup, MonthlyRollup, Session
from ingest.models.work import Batch, FailedEvent, Job, LastRun

__all__ = [
    "Batch",
    "Bill",
    "BillDay",
    "BillLine",
    "CallKey",
    "DailyRollup",
    "FailedEvent",
    "HourlyRollup",
    "Job",
    "Key",
    "Label",
    "LastRun",
    "MonthlyRollup",
    "Project",
    "Request",
    "Session",
    "Tombstone",
]
