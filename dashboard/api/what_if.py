from django.core.exceptions import BadRequest
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.api.base import ReadView, documented, reply
from dashboard.api.pruned import Pruned
from dashboard.api.shapes import money
from dashboard.filters import Filters, selection_of
from dashboard.queries.what_if import Line, what_if
from dashboard.what_if_filters import TargetForm
from dashboard.what_if_wording import assumptions
from pricing.money import usd_text


class Repriced(Struct):
    """`difference` is over the `compared_requests`, which have a price both ways."""

    requests: int
    cost: str
    spend: str
    would_cost: str | None
    difference: str | None
    compared_requests: int
    unpriced_requests: int
    assumed_rate_requests: int
    unpriced_fee_requests: int


class RepricedModel(Repriced):
    provider: str
    model: str


class WhatIf(Repriced):
    models: list[RepricedModel]
    assumptions: list[str]
    pruned: Pruned | None


class WhatIfView(ReadView):
    @documented("get_what_if", WhatIf, Filters, TargetForm)
    def get(self, request: Request) -> HttpResponse:
        """The requests, each priced on another model, provider or tier. `would_cost` is null if none can be."""
        target = TargetForm(request.GET).target()
        if not any(target):
            raise BadRequest("Give as_model, as_provider or as_tier.")
        estimate = what_if(selection_of(request), target)
        models = [RepricedModel(*_figures(line), *names) for names, line in estimate.dearest_models()]
        return reply(WhatIf(*_figures(estimate.whole), models, assumptions(estimate), Pruned.of(estimate.pruned)))


def _figures(line: Line) -> tuple[int, str, str, str | None, str | None, int, int, int, int]:
    amounts = usd_text(line.cost), usd_text(line.spend), money(line.would_cost), money(line.difference)
    counts = line.compared_requests, line.unpriced_requests, line.assumed_requests, line.partial_requests
    return line.requests, *amounts, *counts
