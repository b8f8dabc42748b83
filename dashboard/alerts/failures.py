"""Why a message did not reach its destination, in a form that the destination can store."""

from django.utils.translation import gettext_lazy as _

from ingest.runtime.failures import Failure

MAX_DETAIL_CHARACTERS = 300


class SendFailure(Failure):
    """The parameters never hold the destination's URL or secret."""

    WORDING = {
        **Failure.WORDING,
        "no_mail_server": _("No mail server is set. Set TOKENBOOK_EMAIL_URL and restart."),
        "mail_recipient_refused": _("The mail server refused this address: {detail}"),
        "mail_sender_refused": _("The mail server refused the sender in TOKENBOOK_EMAIL_URL: {detail}"),
        "mail_sign_in_refused": _("The mail server refused the user or password in TOKENBOOK_EMAIL_URL: {detail}"),
        "mail_refused": _("The mail server refused the message: {detail}"),
        "mail_server_failed": _("The mail server {host} could not be used: {detail}."),
        "webhook_status": _("{host} answered {status}."),
        "webhook_redirect": _("{host} answered {status}. Redirects are not followed."),
    }


class SendError(Exception):
    def __init__(self, code: str, /, **params: str | float) -> None:
        if "detail" in params:  # it may quote the other server, and PostgreSQL cannot store a NUL
            params["detail"] = str(params["detail"]).replace("\0", "")[:MAX_DETAIL_CHARACTERS]
        self.failure = SendFailure.of(code, **params)
        super().__init__(self.failure)
