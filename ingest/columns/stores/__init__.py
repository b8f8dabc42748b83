"""Where the copy is kept."""

from ingest.columns.stores.base import Store, Unavailable
from ingest.columns.stores.folder import Folder

__all__ = ["FOLDER", "Unavailable", "store"]
FOLDER = Folder()


def store() -> Store:
    return FOLDER
