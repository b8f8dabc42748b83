from typing import Self

from django import forms
from django.http import Http404, HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.snippets import in_any_format
from dashboard.params import Checked, month_in_path
from dashboard.queries.relays import findings
from dashboard.queries.relays.audit import Audit, Term, audit
from dashboard.queries.relays.charges import relays_in
from dashboard.snippets.relay_audit import Message
from dashboard.snippets.style import Style, audit_snippet
from ingest.calls.event import MAX_NAME
from pricing.money import plain, usd_text


class RelayChoice(Checked):
    provider = forms.CharField(max_length=MAX_NAME, help_text="The relay.")


class RelayMultiplier(Struct):
    multiplier: str
    source: str  # operator, log or inferred
    models: list[str]
    first_day: str
    last_day: str
    requests: int

    @classmethod
    def of(cls, term: Term) -> Self:
        return cls(plain(term.multiplier), term.source, term.models, str(term.first), str(term.last), term.requests)


class RelayFinding(Struct):
    finding: str
    requests: int
    billed: str
    excess: str
    day: str | None = None  # these three are for `multiplier_rose`
    before: str | None = None
    after: str | None = None

    @classmethod
    def of(cls, finding: findings.Finding) -> Self:
        shape = cls(finding.code, len(finding.claims), usd_text(finding.billed), usd_text(finding.excess))
        if rise := finding.rise:
            shape.day, shape.before, shape.after = str(rise.day), plain(rise.before), plain(rise.after)
        return shape


class RelayMapping(Struct):
    model: str
    sent_to: str
    requests: int


class RelayAudit(Struct):
    provider: str
    requests: int
    billed: str
    overcharge: str  # of every finding but `unrecorded`
    recorded_requests: int  # those that the user has a record of too
    uncovered_requests: int  # charges at times that those records do not cover
    unpriced_requests: int
    lookalike_requests: int  # rows with the counts of a call at another time, which may be counted twice
    clock_ahead: int | None  # the seconds that would join most of those
    mapped_models: list[RelayMapping]
    multipliers: list[RelayMultiplier]
    findings: list[RelayFinding]

    @classmethod
    def of(cls, found: Audit) -> Self:
        return cls(
            provider=found.provider,
            requests=len(found.charges),
            billed=usd_text(found.billed),
            overcharge=usd_text(found.overcharge),
            recorded_requests=found.recorded,
            uncovered_requests=found.uncovered,
            unpriced_requests=len(found.not_compared),
            lookalike_requests=len(found.lookalikes),
            clock_ahead=found.clock_ahead,
            mapped_models=[RelayMapping(*mapping) for mapping in found.mappings],
            multipliers=list(map(RelayMultiplier.of, found.terms)),
            findings=list(map(RelayFinding.of, found.all_findings)),
        )


class RelayAudits(Struct):
    relays: list[RelayAudit]


class RelaysView(ReadView):
    @documented("get_relay_audits", RelayAudits)
    def get(self, request: Request, month: str) -> HttpResponse:
        """Each relay whose log was imported, against its own terms."""
        projects, period = chosen_ids(request), month_in_path(month)
        audits = (audit(projects, period, provider) for provider in relays_in(projects, period))
        return reply(RelayAudits(list(map(RelayAudit.of, audits))))


class RelaySnippetView(ReadView):
    @in_any_format(Message)
    @documented("get_relay_snippet", str, RelayChoice, Style)
    def get(self, request: Request, month: str) -> HttpResponse:
        """The message to a relay's support, with every finding of its audit."""
        found = audit(chosen_ids(request), month_in_path(month), RelayChoice(request.GET).checked()["provider"])
        if not found.all_findings:
            raise Http404("The audit has no finding, so there is nothing to ask about.")
        return audit_snippet(request, found).download()
