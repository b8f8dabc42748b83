import atexit
import os
import shutil
import tempfile

os.environ["TOKENBOOK_DATA_DIR"] = _scratch = tempfile.mkdtemp(prefix="tokenbook-test-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)

from tokenbook.settings import *  # noqa: E402, F403
from tokenbook.settings import DATA_DIR, DATABASES  # noqa: E402

REDIS_URL = ""  # in-process tests record in the view; `server` runs whichever mode the environment names
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
