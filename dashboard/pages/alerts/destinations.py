from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from dashboard.access import staff_only
from dashboard.alerts import delivery, failures
from dashboard.models import Destination
from dashboard.pages.edits import EditForm
from dashboard.pages.shown_once import new_secret, redirect_with_secret, shows_secrets
from ingest.models import Change, Project
from ingest.runtime import outbound


class DescriptionForm(forms.Form):
    """What can be changed later."""

    name = forms.CharField(
        label=_("Name"), required=False, max_length=60, help_text=_("Optional. It tells this one from the others.")
    )
    language = forms.ChoiceField(label=_("Language of its alerts"), choices=settings.LANGUAGES, required=False)

    def clean_name(self) -> str:
        if not self.cleaned_data["name"].isprintable():
            raise forms.ValidationError(_("Use only printable characters."))
        return self.cleaned_data["name"]

    def clean_language(self) -> str:
        return self.cleaned_data["language"] or settings.LANGUAGE_CODE


class DescriptionEdit(EditForm, DescriptionForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["name"].widget.attrs["autofocus"] = True  # on a phone, the form is below the list


class DestinationForm(DescriptionForm):
    field_order = ["kind", "address", "name", "project"]
    kind = forms.ChoiceField(label=_("Send by"), choices=Destination.Kind.choices)
    address = forms.CharField(
        label=_("Email address or URL"),
        max_length=2000,
        help_text=_("For Slack, an incoming webhook's URL. Only a URL's host is shown again."),
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )
    project = forms.ModelChoiceField(
        Project.objects.all(), required=False, empty_label=_("All projects but the demo"), label=_("Alerts of")
    )

    def clean_address(self) -> str:
        address = self.cleaned_data["address"]
        if self.cleaned_data.get("kind") == Destination.Kind.EMAIL:
            validate_email(address)
        else:
            try:
                outbound.check(address)
            except outbound.OutboundError as error:
                raise forms.ValidationError(str(error)) from None
        return address

    def clean(self) -> dict[str, Any]:
        route = {name: self.cleaned_data.get(name) for name in ("kind", "address", "project")}
        if not self.errors and Destination.objects.filter(**route).exists():
            raise forms.ValidationError(_("That destination is in the list already."))
        return self.cleaned_data


@staff_only
@shows_secrets
def destinations_page(request: HttpRequest) -> HttpResponse:
    form = DestinationForm(request.POST or None, initial={"language": get_language()})
    if form.is_valid():
        origin = request.build_absolute_uri("/").rstrip("/")
        with transaction.atomic():
            destination = Destination.objects.create(**form.cleaned_data, origin=origin)
            Change.log(Change.Kind.ADDED_DESTINATION, request.user, destination.project, destination=str(destination))
        if destination.kind == Destination.Kind.WEBHOOK:
            return redirect_with_secret(request, reverse("destinations"), destination.secret)
        messages.success(request, _("The destination is added. Send it a test."))
        return redirect("destinations")
    return _show(request, form=form, **new_secret(request))


@staff_only
def change_destination(request: HttpRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)
    form = DescriptionEdit(request.POST or None, initial={"name": destination.name, "language": destination.language})
    if not form.is_valid():
        return _show(request, form=form, editing=destination)
    Destination.objects.filter(pk=pk).update(**form.edits)
    messages.success(request, _("Saved."))
    return redirect("destinations")


def _show(request: HttpRequest, **more: object) -> HttpResponse:
    destinations = Destination.objects.select_related("project").annotate(
        waiting=Count("deliveries", Q(deliveries__due_at__isnull=False)),
        given_up=Count("deliveries", Q(deliveries__due_at=None, deliveries__sent_at=None)),
    )
    context = {
        "destinations": destinations.order_by("id"),
        "no_mail": "" if settings.EMAIL_HOST else failures.SendFailure.of("no_mail_server"),
    }
    return render(request, "alerts/destinations.html", context | more)


@staff_only
@require_POST
def send_test(request: HttpRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)
    try:
        delivery.send_test(destination)
    except failures.SendError as error:
        messages.error(request, _("The test failed: {reason}").format(reason=error))
    else:
        messages.success(request, _("A test was sent to {destination}.").format(destination=destination))
    return redirect("destinations")


@staff_only
@require_POST
def remove_destination(request: HttpRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination, pk=pk)
    with transaction.atomic():
        Change.log(Change.Kind.REMOVED_DESTINATION, request.user, destination.project, destination=str(destination))
        destination.delete()
    messages.success(request, _("The destination is removed."))
    return redirect("destinations")
