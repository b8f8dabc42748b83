from ingest.models.projects import Key, Project
from ingest.models.requests import Label, Request
from ingest.models.rollups import Day, Hour, Session, Share

__all__ = ["Day", "Hour", "Key", "Label", "Project", "Request", "Session", "Share"]
