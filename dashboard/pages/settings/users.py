from collections import Counter
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UsernameField
from django.contrib.auth.models import User
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from dashboard import accounts
from dashboard.access import staff_only
from dashboard.pages.edits import EditForm
from dashboard.pages.shown_once import new_secret, redirect_with_secret, shows_secrets
from ingest.models import Membership, Project

_PASSWORD_HELP = _("At least 10 characters, and nothing easy to guess.")


class AccountForm(forms.Form):
    username = UsernameField(
        label=_("Username"),
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text=_("Letters, digits and @ . + - _"),
    )
    is_staff = forms.BooleanField(
        label=_("Staff"), required=False, help_text=_("Staff see every project, and manage prices, keys and users.")
    )


class NewUserForm(AccountForm):
    projects = forms.ModelMultipleChoiceField(
        Project.objects.all(),
        label=_("Reader of"),
        required=False,
        widget=forms.CheckboxSelectMultiple(attrs={"class": "choices"}),
    )


class UserForm(EditForm, AccountForm):
    is_active = forms.BooleanField(
        label=_("Active"),
        required=False,
        help_text=_("A deactivated user is signed out, loses their own keys, and cannot sign in."),
    )

    def __init__(self, request: HttpRequest, person: User, *args: Any) -> None:
        super().__init__(*args, initial={name: getattr(person, name) for name in self.base_fields})
        if person == request.user:  # so that no one locks themselves out
            self.fields["is_staff"].disabled = self.fields["is_active"].disabled = True


@staff_only
@shows_secrets
def users_page(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(request.POST or None)
    if form.is_valid():
        try:
            password = accounts.create_user(**form.cleaned_data, by=request.user)
        except accounts.AccountError as error:
            form.add_error("username", str(error))
        else:
            username = form.cleaned_data["username"]
            return redirect_with_secret(request, reverse("settings-users"), password, created=username)
    people = User.objects.order_by("-is_active", "username").prefetch_related("memberships__project")
    spellings = Counter(accounts.folded(person.username) for person in people)
    lookalikes = [person for person in people if spellings[accounts.folded(person.username)] > 1]
    context = {"people": people, "lookalikes": lookalikes, "form": form, **new_secret(request)}
    return render(request, "settings/users.html", context)


@staff_only
def user_page(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    form = UserForm(request, person, request.POST or None)
    if form.is_valid():
        try:
            accounts.edit_user(person, form.edits, request.user)
        except accounts.AccountError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("Saved {user}.").format(user=person))
            return redirect("settings-users")
    return _show(request, pk, form=form)


@staff_only
@require_POST
def set_password(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    if person == request.user:
        return redirect("settings-password")  # which asks for the old one
    form = _with_password_help(SetPasswordForm(person, request.POST))
    if not form.is_valid():
        return _show(request, pk, password_form=form)
    accounts.reset_password(person, form.cleaned_data["new_password1"], by=request.user)
    changed = _("The password of {user} is changed, and they are signed out everywhere.")
    messages.success(request, changed.format(user=person))
    return redirect("settings-users")


def password_page(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = _with_password_help(PasswordChangeForm(user, request.POST or None))
    if not form.is_valid():
        return render(request, "settings/password.html", {"form": form})
    accounts.reset_password(user, form.cleaned_data["new_password1"], by=user)
    update_session_auth_hash(request, user)
    messages.success(request, _("Your password is changed, and you are signed out everywhere else."))
    return redirect("settings")


def _with_password_help(form: Any) -> Any:
    form.fields["new_password1"].help_text = _PASSWORD_HELP
    form.fields["new_password2"].label, form.fields["new_password2"].help_text = _("New password again"), ""
    return form


def _show(request: HttpRequest, pk: int, **changes: object) -> HttpResponse:
    person = User.objects.get(pk=pk)
    context = {
        "person": person,
        "form": UserForm(request, person),
        "password_form": _with_password_help(SetPasswordForm(person)),
        "memberships": person.memberships.select_related("project").order_by("project__name"),
        "candidates": Project.objects.exclude(members=person),
        "roles": Membership.Role.choices,
    }
    return render(request, "settings/user.html", context | changes)
