"""Sends one message to one destination."""

import base64
import hmac
import time
from uuid import UUID

from django.conf import settings
from django.core.mail import EmailMessage
from msgspec import json

from dashboard.alerts import messages
from dashboard.alerts.messages import Message
from dashboard.models import Destination
from ingest.runtime import outbound

NO_MAIL_SERVER = "No mail server is set. Set TOKENBOOK_EMAIL_URL and restart."


def send(destination: Destination, message: Message, message_id: UUID) -> str:
    """Returns why it failed, or nothing. The reason never holds the URL or the secret."""
    try:
        return (_email if destination.kind == Destination.Kind.EMAIL else _post)(destination, message, message_id)
    except (outbound.OutboundError, OSError, ValueError) as error:
        return (str(error) or type(error).__name__).replace("\0", "")[:300]


def _email(destination: Destination, message: Message, message_id: UUID) -> str:
    if not settings.EMAIL_HOST:
        return NO_MAIL_SERVER
    domain = settings.DEFAULT_FROM_EMAIL.rpartition("@")[2].rstrip(">")
    headers = {"Message-ID": f"<{message_id}@{domain}>", "Auto-Submitted": "auto-generated"}
    subject = f"[Tokenbook] {messages.headline(message)}".replace("=?", "= ?")  # or a reader would decode it
    EmailMessage(subject, messages.email_body(message), to=[destination.address], headers=headers).send()
    return ""


def _post(destination: Destination, message: Message, message_id: UUID) -> str:
    body = json.encode(messages.slack_body(message) if destination.kind == Destination.Kind.SLACK else message)
    headers = {"Content-Type": "application/json"} | _signed(destination.secret, f"msg_{message_id.hex}", body)
    status = outbound.send("POST", destination.address, content=body, headers=headers).status
    if 200 <= status < 300:
        return ""
    return f"{destination} answered {status}." + " Redirects are not followed." * (300 <= status < 400)


def _signed(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of the Standard Webhooks specification."""
    timestamp, key = str(int(time.time())), base64.b64decode(secret.removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signature}"}
