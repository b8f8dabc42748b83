"""The snippet for the requests that a URL's Logs filters select, for one of their billers."""

from dataclasses import dataclass
from typing import Self

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from rest_framework.request import Request

from dashboard.filters import selection_of
from dashboard.params import Checked
from dashboard.snippets.billers import Biller, billers_of
from dashboard.snippets.evidence import of_biller
from dashboard.snippets.style import Snippet, snippet_for
from ingest.calls.event import MAX_NAME

_MOST_LINKS = 20


class BillerChoice(Checked):
    biller = forms.CharField(
        required=False,
        max_length=MAX_NAME,
        help_text="Whom the message is for, where the requests have several billers. A `Link` header names the others.",
    )


@dataclass
class SelectionSnippet:
    snippet: Snippet
    biller: Biller
    billers: list[Biller]

    @classmethod
    def asked_by(cls, request: HttpRequest | Request) -> Self:
        selection, name = selection_of(request), BillerChoice(request.GET).checked()["biller"]
        billers = billers_of(selection)
        if not (biller := next((biller for biller in billers if name in ("", biller.name)), None)):
            raise Http404(_("No request matches, so there is nothing to ask about."))
        return cls(snippet_for(request, of_biller(selection, biller)), biller, billers)

    def download(self, request: HttpRequest | Request) -> HttpResponse:
        response, query, links = self.snippet.download(), request.GET.copy(), []
        for other in self.billers[:_MOST_LINKS]:
            if other is not self.biller:
                query["biller"] = other.name
                links.append(f'<{request.path}?{query.urlencode()}>; rel="related"')
        if links:
            response["Link"] = ", ".join(links)
        return response
