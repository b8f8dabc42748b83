from ingest.models.bills import Bill, BillDay, BillLine
from ingest.models.claims import Claim
from ingest.models.projects import Key, Project
from ingest.models.requests import Label, Request, Tombstone
from ingest.models.rollups import Day, Hour, Session, Share
from ingest.models.work import Batch, Job, LastRun, SetAside

__all__ = [
    "Batch",
    "Bill",
    "BillDay",
    "BillLine",
    "Claim",
    "Day",
    "Hour",
    "Job",
    "Key",
    "Label",
    "LastRun",
    "Project",
    "Request",
    "Session",
    "SetAside",
    "Share",
    "Tombstone",
]
