"""Why a job or an outbound request failed, in a form that can be stored."""

from django.utils.translation import gettext_lazy as _

from pricing.messages import Message
from pricing.updates import CatalogProblem


class Failure(Message):
    WORDING = {
        "interrupted": _("It was interrupted {times} times. The server's log may say why."),
        "crashed": _("It failed with {exception}. The server's log has the details."),
        "project_deleted": _("Its project was deleted."),
        "demo_name_taken": _("The project {project} holds real requests. Rename it in Settings, and try again."),
        "catalog_not_fetched": _("The catalog could not be fetched."),
        **CatalogProblem.WORDING,
        "http_status": _("Its server answered with status {status}."),
        "url_invalid": _("The URL is not valid."),
        "url_not_http": _("The URL must start with https:// or http://, and name a host."),
        "host_not_public": _("{host} is not a public address. TOKENBOOK_ALLOW_PRIVATE_HOSTS can allow it."),
        "host_not_found": _("{host} could not be looked up: {detail}"),
        "timed_out": _("{host} did not answer within {seconds:g} seconds"),
        "connection_failed": "{host}: {detail}",
        "answer_too_large": _("The answer is larger than {max_bytes:,} bytes."),
        "other": "{detail}",
    }
