"""The folder that holds the secret key and, by default, the database."""

import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import platformdirs
from django.core.exceptions import ImproperlyConfigured

PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (PACKAGE / "templates").is_dir()  # a wheel carries templates and static files inside the package
ASSETS = PACKAGE.parent if IN_CHECKOUT else PACKAGE


def private_dir(chosen: str) -> Path:
    default = PACKAGE.parent / "data" if IN_CHECKOUT else platformdirs.user_data_path("tokenbook")
    path = Path(chosen).expanduser().resolve() if chosen else default
    try:
        path.mkdir(parents=True, exist_ok=True)
        if path.stat().st_mode & 0o077:
            path.chmod(0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"TOKENBOOK_DATA_DIR must be a folder that you own: {error}") from None
    return path


def secret_key(data_dir: Path) -> str:
    path = data_dir / "secret_key"
    if not path.exists():
        # Linked into place whole, so that processes starting together agree on one key.
        with NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text().strip()
