"""Reads the mail server's settings from one URL."""

from contextlib import suppress
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from tokenbook.environment import env

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}


def email_settings() -> dict[str, Any]:
    """Django's own, with an empty `EMAIL_HOST` when there is no server."""
    if not (url := env.str("TOKENBOOK_EMAIL_URL", "").strip()):
        return {"EMAIL_HOST": ""}
    with suppress(KeyError, ValueError):
        port, config = _PORTS[url.partition("://")[0]], env.email_url_config(url)
        if host := config["EMAIL_HOST"]:
            user = config["EMAIL_HOST_USER"] or ""
            sender = config.pop("OPTIONS", {}).get("FROM") or (user if "@" in user else f"tokenbook@{host}")
            return config | {
                "EMAIL_PORT": config["EMAIL_PORT"] or port,
                "EMAIL_TIMEOUT": 10,
                "DEFAULT_FROM_EMAIL": sender,
            }
    raise ImproperlyConfigured(
        "TOKENBOOK_EMAIL_URL must look like smtp+tls://user:password@host:587, with the scheme smtp, smtp+tls or "
        "smtp+ssl, and with punctuation in the password percent-encoded"
    )
