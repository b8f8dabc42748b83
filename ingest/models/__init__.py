from ingest.models.bills import Bill, BillDay, BillLine
from ingest.models.claims import Claim
from ingest.models.projects import Key, Project
from ingest.models.requests import Label, Request, Tombstone
from ingest.models.rollups import DailyRollup, HourlyRollup, MonthlyRollup, Session
from ingest.models.work import Batch, FailedEvent, Job, LastRun

__all__ = [
    "Batch",
    "Bill",
    "BillDay",
    "BillLine",
    "Claim",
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
