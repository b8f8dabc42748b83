"""Reads settings from environment variables, and says which one is wrong."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()
# FULL makes each commit durable. Rare checkpoints copy a busy page once for many batches.
_SQLITE = """PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA temp_store=MEMORY; PRAGMA cache_size=-16000;
    PRAGMA wal_autocheckpoint=20000; PRAGMA journal_size_limit=100000000"""
# JIT would spend longer compiling a batch's statements than running them. Keepalives free a dead host's locks.
_POSTGRESQL = (
    "-c jit=off -c synchronous_commit=on -c random_page_cost=1.1"
    " -c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3"
)
# These say only how to reach ClickHouse. Others of clickhouse-connect, such as query_limit, would change its answers.
_CLICKHOUSE_OPTIONS = (
    "cluster",
    "ca_cert",
    "client_cert",
    "client_cert_key",
    "tls_mode",
    "verify",
    "server_host_name",
    "access_token",
    "http_proxy",
    "https_proxy",
    "proxy_path",
    "compress",
    "connect_timeout",
    "send_receive_timeout",
    "client_name",
)


def whole_number(name: str, default: int, least: int = 0) -> int:
    text = env.str(name, "").strip() or str(default)
    if not text.isdecimal() or int(text) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number from {least} up, not {text!r}")
    return int(text)


def time_zone() -> str:
    name = env.str("TOKENBOOK_TIME_ZONE", "") or "UTC"
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ImproperlyConfigured(f"TOKENBOOK_TIME_ZONE must be a name such as Europe/Paris, not {name!r}") from None


def base_url() -> str:
    """As a browser writes it in an Origin header, or empty."""
    if not (url := env.str("TOKENBOOK_BASE_URL", "").strip().rstrip("/").lower()):
        return ""
    try:
        parts = urlsplit(url)
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        if parts.hostname and parts.port != 0 and not parts.username and url == f"{parts.scheme}://{parts.netloc}":
            return url.removesuffix(f":{usual_port}")
    except (KeyError, ValueError):
        pass
    raise ImproperlyConfigured("TOKENBOOK_BASE_URL must be an address with no path, such as https://tokens.example.com")


def redis_url() -> str:
    url = env.str("REDIS_URL", "")
    if url and not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise ImproperlyConfigured("REDIS_URL must start with redis://, rediss:// or redis+socket://")
    return url


def clickhouse_url() -> str:
    """No message quotes it, since it holds a password."""
    url = env.str("CLICKHOUSE_URL", "").strip()
    if not url:
        return ""
    if not _is_clickhouse_url(url):
        raise ImproperlyConfigured(
            "CLICKHOUSE_URL must be like https://user:password@host:8443/database, at ClickHouse's HTTP port, "
            "with any of @ / ? # [ ] in the password percent-encoded"
        )
    if unknown := sorted(parse_qs(urlsplit(url).query).keys() - _CLICKHOUSE_OPTIONS):
        raise ImproperlyConfigured(
            f"CLICKHOUSE_URL does not take the option {unknown[0]!r}. It takes {', '.join(_CLICKHOUSE_OPTIONS)}. "
            "ClickHouse's own settings go in its user's profile"
        )
    if not (find_spec("clickhouse_connect") and find_spec("sqlglot")):
        raise ImproperlyConfigured("CLICKHOUSE_URL needs more packages. Install Tokenbook with its extra, [clickhouse]")
    return url


def _is_clickhouse_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    # Otherwise a piece of the password was read as the address.
    is_password_whole = "@" not in parts.path + parts.query + parts.fragment
    is_in_process = parts.scheme == "chdb"  # for tests and benchmarks
    return is_in_process or (parts.scheme in ("http", "https") and has_address and is_password_whole)


def database(data_dir: Path) -> dict[str, Any]:
    url = env.str("DATABASE_URL", "")
    if url.startswith(("postgres://", "postgresql://")):
        config = env.db_url_config(url)
        options = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 30_000} | config.get("OPTIONS", {})
        options["application_name"] = "tokenbook"  # by which `restore` tells that the store is in use
        options["options"] = f"{_POSTGRESQL} {options.get('options', '')}"
    elif not url or url.startswith("sqlite://"):
        name = env.db_url_config(url)["NAME"] if url else data_dir / "tokenbook.sqlite3"
        config = {"ENGINE": "django.db.backends.sqlite3", "NAME": name}
        options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": _SQLITE}
    else:
        raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://")
    return config | {"OPTIONS": options, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
