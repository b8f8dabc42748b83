from ingest.models.bills import Bill, BillDay, BillLine
from ingest.models.changes import Author, Change
from ingest.models.projects import Erasure, Key, Membership, Project, ProjectDeleted
from ingest.models.requests import BlockStamp, CallKey, Rejudging, Request, Tombstone
from ingest.models.rollups import DailyRollup, HourlyRollup, MonthlyRollup, Session
from ingest.models.spans import Ancestor
from ingest.models.work import Batch, FailedEvent, Job, LastRun

__all__ = [
    "Ancestor",
    "Author",
    "Batch",
    "Bill",
    "BillDay",
    "BillLine",
    "BlockStamp",
    "CallKey",
    "Change",
    "DailyRollup",
    "Erasure",
    "FailedEvent",
    "HourlyRollup",
    "Job",
    "Key",
    "LastRun",
    "Membership",
    "MonthlyRollup",
    "Project",
    "ProjectDeleted",
    "Rejudging",
    "Request",
    "Session",
    "Tombstone",
]
