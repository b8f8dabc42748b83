import atexit
import os
import shutil
import tempfile

os.environ["TOKENBOOK_DATA_DIR"] = _scratch = tempfile.mkdtemp(prefix="tokenbook-test-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)

from tokenbook.settings import *  # noqa: E402, F403
from tokenbook.settings import DATA_DIR, DATABASES, STORAGES  # noqa: E402

REDIS_URL = ""  # in-process tests record in the view; `server` runs whichever mode the environment names
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
# Only `serve` collects static files, so in-process tests read them where they are.
STATIC_ROOT = None  # type: ignore[assignment]
WHITENOISE_USE_FINDERS = WHITENOISE_AUTOREFRESH = True  # the latter spares each test client a scan of them
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
