"""Why a message did not reach its destination, as a code and parameters that the destination can store."""

from typing import Any

from django.utils.translation import gettext as _

NO_MAIL_SERVER = "no_mail_server"
HTTP_STATUS = "http_status"  # with `host` and `status`
ERROR = "error"  # with a `reason` in the error's own words, such as a mail server's reply


class SendError(Exception):
    """The parameters never hold the destination's URL or secret."""

    def __init__(self, code: str, **params: Any) -> None:
        super().__init__(code)
        self.failure: dict[str, Any] = {"code": code, "params": params}

    def __str__(self) -> str:
        return describe(**self.failure)


def describe(code: str, params: dict[str, Any]) -> str:
    if code == NO_MAIL_SERVER:
        return _("No mail server is set. Set TOKENBOOK_EMAIL_URL and restart.")
    if code == HTTP_STATUS:
        if 300 <= params["status"] < 400:
            return _("{host} answered {status}. Redirects are not followed.").format(**params)
        return _("{host} answered {status}.").format(**params)
    return params["reason"]
