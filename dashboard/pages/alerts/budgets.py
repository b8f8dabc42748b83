import re
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_POST

from dashboard import currency
from dashboard.access import chosen_ids, staff_only
from dashboard.alerts.episodes import evaluate_project
from dashboard.budget_amounts import at_rates_of
from dashboard.models import Alert, Budget
from dashboard.pages.edits import EditForm
from dashboard.pages.paging import page_of
from dashboard.periods import Period
from dashboard.queries.budgets import readable_statuses
from ingest.calls.event import MAX_NAME
from ingest.models import Change, Project
from pricing.exchange import USD
from pricing.money import plain

MAX_BUDGETS = 500  # in a project
MAX_USD = 10**8


class LimitForm(forms.Form):
    amount = forms.DecimalField(min_value=Decimal("0.01"), decimal_places=2)
    thresholds = forms.CharField(
        label=_("Alert at"), initial="80, 100", max_length=60, required=False, help_text=_("Percentages of the budget.")
    )

    currency = forms.CharField(widget=forms.HiddenInput, required=False)  # that the page asked in

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        was_asked_in_usd = self.is_bound and self.data.get("currency", USD) == USD
        self.asked_in = currency.DOLLAR if was_asked_in_usd else currency.shown()
        self.fields["currency"].initial = self.asked_in.code
        self.fields["amount"].label = _("{currency} a month").format(currency=self.asked_in.code)
        self.as_entered = {"currency": "", "own_amount": ""}

    def clean_amount(self) -> int:
        if self.data.get("currency", USD) != self.asked_in.code:
            raise forms.ValidationError(_("The currency has changed since this page was opened. Reload it."))
        if self.cleaned_data["amount"] > MAX_USD * self.asked_in.per_usd:
            raise forms.ValidationError(_("A budget is at most {limit:,} USD.").format(limit=MAX_USD))
        if self.asked_in.is_converted:
            self.as_entered = {"currency": self.asked_in.code, "own_amount": plain(self.cleaned_data["amount"])}
        return self.asked_in.to_ticks(self.cleaned_data["amount"])

    def clean(self) -> dict[str, Any]:
        self.cleaned_data.pop("currency", None)
        return self.cleaned_data

    def clean_thresholds(self) -> list[int]:
        parts = re.findall(r"[^\s,;%，、；％]+", self.cleaned_data["thresholds"])
        if not all(part.isdecimal() and 1 <= int(part) <= 1000 for part in parts):
            raise forms.ValidationError(_("Write whole percentages from 1 to 1000, such as 50, 80, 100."))
        return sorted(set(map(int, parts)))


class LimitEdit(EditForm, LimitForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["amount"].widget.attrs["autofocus"] = True  # on a phone, the form is below the list

    @property
    def changed_data(self) -> list[str]:
        return [name for name in super().changed_data if name != "currency"]


class BudgetForm(LimitForm):
    field_order = ["project", "dimension", "tag", "value"]
    project = forms.ModelChoiceField(Project.objects.all(), label=_("Project"), empty_label=None)
    dimension = forms.ChoiceField(
        label=pgettext_lazy("budget", "For"),
        choices={
            "project": _("The whole project"),
            "user": _("One user"),
            "model": _("One model"),
            "tag": _("One tag"),
        },
    )
    tag = forms.CharField(label=_("Tag name"), required=False, max_length=MAX_NAME)
    value = forms.CharField(
        label=_("User, model or tag value"),
        required=False,
        max_length=MAX_NAME,
        help_text=_("As Logs shows it. A model also covers its dated and regional names."),
    )

    def clean(self) -> dict[str, Any]:
        given = super().clean()
        if self.errors:
            return given
        tag = given.pop("tag")
        if given["dimension"] == "project":
            given["value"] = ""
        elif not given["value"]:
            raise forms.ValidationError({"value": _("Say which one the budget is for.")})
        if given["dimension"] == "tag":
            if not tag:
                raise forms.ValidationError({"tag": _("Name the tag.")})
            given["dimension"] = f"tag:{tag}"
        others = Budget.objects.filter(project=given["project"])
        if others.filter(dimension=given["dimension"], value=given["value"]).exists():
            raise forms.ValidationError(_("That has a budget already. Change it in the list."))
        if others.count() >= MAX_BUDGETS:
            raise forms.ValidationError(_("A project can have up to {count} budgets.").format(count=MAX_BUDGETS))
        return given


def budgets_page(request: HttpRequest, form: LimitForm | None = None, budget: Budget | None = None) -> HttpResponse:
    projects, month = chosen_ids(request), Period.this_month()
    statuses, unread = readable_statuses(projects, month)
    context = {
        "month": month,
        "page": page_of(request, statuses, 50),
        "unread": unread,
        "form": form or BudgetForm(initial={"project": projects[0] if len(projects) == 1 else None}),
        "editing": budget,
    }
    return render(request, "alerts/budgets.html", context)


@staff_only
def save_budget(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    budget = None if pk is None else get_object_or_404(Budget, pk=pk)
    if budget:
        (today,) = at_rates_of(Period.this_month(), [budget])
        amount = plain(round(currency.shown().convert(today.amount), 2))
        initial = {"amount": amount, "thresholds": ", ".join(map(str, budget.thresholds))}
        form: LimitForm = LimitEdit(request.POST or None, initial=initial)
    else:
        form = BudgetForm(request.POST or None)
    if not form.is_valid():
        return budgets_page(request, form, budget)
    with transaction.atomic():
        if budget and isinstance(form, LimitEdit):
            Budget.objects.filter(pk=budget.pk).update(
                **form.edits, **(form.as_entered if "amount" in form.edits else {})
            )
            budget.refresh_from_db()
        else:
            key = {name: form.cleaned_data[name] for name in ("project", "dimension", "value")}
            budget, _created = Budget.objects.get_or_create(**key, defaults=form.cleaned_data | form.as_entered)
        _log(Change.Kind.SET_BUDGET, request, budget, thresholds=budget.thresholds)
    evaluate_project(budget.project_id, Alert.Kind.BUDGET)
    messages.success(request, _("The budget is saved."))
    return redirect(reverse("budgets", query={"project": budget.project.name} if budget.project.generated else None))


@staff_only
@require_POST
def remove_budget(request: HttpRequest, pk: int) -> HttpResponse:
    budget = get_object_or_404(Budget, pk=pk)
    with transaction.atomic():
        _log(Change.Kind.REMOVED_BUDGET, request, budget)
        budget.delete()
    evaluate_project(budget.project_id, Alert.Kind.BUDGET)
    messages.success(request, _("The budget is removed."))
    return redirect("budgets")


def _log(kind: Change.Kind, request: HttpRequest, budget: Budget, **more: Any) -> None:
    limit = {"dimension": budget.dimension, "value": budget.value, "amount": budget.amount}
    Change.log(kind, request.user, budget.project, **limit, **more)
