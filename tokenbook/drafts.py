"""A file that is written under another name, and takes its own only once it is whole."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

SUFFIX = ".tokenbook-partial"


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Gives a private file beside `path`. If the block fails, the draft is deleted and `path` is untouched."""
    _delete_abandoned(path.parent)
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=SUFFIX, delete=False) as file:
        draft = Path(file.name)
        try:
            fcntl.flock(file, fcntl.LOCK_EX)  # tells it from a draft whose process was killed
            yield draft
            os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _delete_abandoned(folder: Path) -> None:
    for draft in folder.glob(f"*{SUFFIX}"):
        with suppress(OSError), draft.open("rb") as file:  # it is in use, or is someone else's
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()
