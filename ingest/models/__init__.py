from ingest.models.bills import Bill, BillDay, BillLine
from ingest.models.changes import Author, Change
from ingest.models.projects import Erasure, Key, Membership, Project, ProjectDeleted
from ingest.models.requests import BlockStamp, CallKey, Rejudging, Request, Tombstone
from ingest.models.rollups import DailyRollup, HourlyRollup, MonthlyRollup, Session
from ingest.models.spans import Ancestor
from ingest.models.statements import ClosedMonth, Invoice, Posting, PrunedUsage, StatementFile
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
    "ClosedMonth",
    "DailyRollup",
    "Erasure",
    "FailedEvent",
    "HourlyRollup",
    "Invoice",
    "Job",
    "Key",
    "LastRun",
    "Membership",
    "MonthlyRollup",
    "Posting",
    "Project",
    "ProjectDeleted",
    "PrunedUsage",
    "Rejudging",
    "Request",
    "Session",
    "StatementFile",
    "Tombstone",
]
