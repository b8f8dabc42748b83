"""Which format and language a URL asks for, and the snippet in them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import get_language
from rest_framework.request import Request

from dashboard.params import Checked, one_of
from dashboard.queries.relays.audit import Audit
from dashboard.snippets import relay_audit
from dashboard.snippets.evidence import Evidence
from dashboard.snippets.layout import FORMATS, Format, write
from dashboard.snippets.wording import LANGUAGES


class Style(Checked):
    format = one_of({name: form.label for name, form in FORMATS.items()}, "`markdown` by default.")
    lang = one_of(LANGUAGES, "`en` by default.")


@dataclass
class Snippet:
    text: str
    format: Format
    file_name: str
    style: Style

    def download(self) -> HttpResponse:
        disposition = content_disposition_header(True, self.file_name)
        return HttpResponse(self.text, self.format.media_type, headers={"Content-Disposition": disposition})


def snippet_for(request: HttpRequest | Request, evidence: Evidence) -> Snippet:
    subject = f"{evidence.totals.requests}-requests" if evidence.totals else evidence.requests[0].request_id
    return _styled(request, subject, partial(write, evidence))


def audit_snippet(request: HttpRequest | Request, audit: Audit) -> Snippet:
    message = relay_audit.Message.of(audit)
    return _styled(request, f"{message.provider}-{message.month}", partial(relay_audit.write, message))


def _styled(request: HttpRequest | Request, subject: str, write_as: Callable[[str, str], str]) -> Snippet:
    query = request.GET.copy()
    if not query.get("lang"):  # the page's language, which in the API is always English
        query["lang"] = (get_language() or "en").partition("-")[0]
    style = Style(query)
    given = style.checked()
    form = given["format"] or "markdown"
    name = f"billing-question-{re.sub('[^A-Za-z0-9_]+', '-', subject)[:60]}".rstrip("-")
    return Snippet(write_as(form, given["lang"]), FORMATS[form], f"{name}.{FORMATS[form].suffix}", style)
