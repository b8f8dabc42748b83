"""The query string of the Sessions list: the Logs filters, with a number of days and several verdicts."""

from django import forms
from django.utils import timezone

from dashboard.filters import Filters
from dashboard.params import SessionOrder
from dashboard.periods import Period
from dashboard.queries.selection import Selection


class SessionFilters(SessionOrder, Filters):
    before = None  # type: ignore[assignment]
    days = forms.IntegerField(required=False, min_value=1, max_value=366, help_text="The last N days.")

    def clean_verdict(self) -> list[str]:
        verdicts = [name for name in self.data.getlist("verdict") if name]  # type: ignore[attr-defined]
        return [self.fields["verdict"].clean(name) for name in verdicts]

    def selection(self, projects: tuple[int, ...]) -> Selection:
        chosen = super().selection(projects)
        if days := self.cleaned_data["days"]:
            period = Period.ending(timezone.localdate(), days)
            chosen = chosen.during(period.start, period.end)
        return chosen
