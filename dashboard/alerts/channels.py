"""Sends one message to one destination."""

import base64
import hmac
import time
from smtplib import SMTPAuthenticationError, SMTPRecipientsRefused, SMTPResponseException, SMTPSenderRefused
from uuid import UUID

from django.conf import settings
from django.core.mail import EmailMessage
from msgspec import json

from dashboard.alerts import messages
from dashboard.alerts.failures import SendError
from dashboard.alerts.messages import Message
from dashboard.models import Destination
from ingest.runtime import outbound

_MAIL_REFUSALS: dict[type[Exception], str] = {
    SMTPAuthenticationError: "mail_sign_in_refused",
    SMTPSenderRefused: "mail_sender_refused",
}


def send(destination: Destination, message: Message, message_id: UUID) -> None:
    """Raises `SendError` if it fails."""
    try:
        if destination.kind == Destination.Kind.EMAIL:
            _email(destination, message, message_id)
        else:
            _post(destination, message, message_id)
    except outbound.OutboundError as error:
        raise SendError(error.failure.code, **error.failure.params) from None
    except ValueError as error:
        raise SendError("other", detail=str(error)) from None


def _email(destination: Destination, message: Message, message_id: UUID) -> None:
    if not settings.EMAIL_HOST:
        raise SendError("no_mail_server")
    domain = settings.DEFAULT_FROM_EMAIL.rpartition("@")[2].rstrip(">")
    headers = {"Message-ID": f"<{message_id}@{domain}>", "Auto-Submitted": "auto-generated"}
    # Mail clients decode "=?" as the start of an encoded word, so break it up where a name holds it.
    subject = f"[Tokenbook] {messages.headline(message)}".replace("=?", "= ?")
    try:
        EmailMessage(subject, messages.email_body(message), to=[destination.address], headers=headers).send()
    except OSError as error:
        raise _mail_failure(error) from None


def _mail_failure(error: OSError) -> SendError:
    """The mail library's own messages are Python tuples and dicts."""
    if isinstance(error, SMTPRecipientsRefused):
        (answer,) = error.recipients.values()
        return SendError("mail_recipient_refused", detail=_answer_text(*answer))
    if isinstance(error, SMTPResponseException):
        code = _MAIL_REFUSALS.get(type(error), "mail_refused")
        return SendError(code, detail=_answer_text(error.smtp_code, error.smtp_error))
    reason = getattr(error, "verify_message", None) or error.strerror or str(error)
    return SendError("mail_server_failed", host=settings.EMAIL_HOST, detail=reason.rstrip("."))


def _answer_text(status: int, text: bytes | str) -> str:
    words = text.decode(errors="backslashreplace") if isinstance(text, bytes) else text
    return " ".join([str(status), *words.split()])


def _post(destination: Destination, message: Message, message_id: UUID) -> None:
    body = json.encode(messages.slack_body(message) if destination.kind == Destination.Kind.SLACK else message)
    headers = {"Content-Type": "application/json"} | _signature_headers(
        destination.secret, f"msg_{message_id.hex}", body
    )
    status = outbound.send("POST", destination.address, content=body, headers=headers).status
    if 300 <= status < 400:
        raise SendError("webhook_redirect", host=destination.host, status=status)
    if not 200 <= status < 300:
        raise SendError("webhook_status", host=destination.host, status=status)


def _signature_headers(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of the Standard Webhooks specification."""
    timestamp = str(int(time.time()))
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": f"v1,{signature}"}
