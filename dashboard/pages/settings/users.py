from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UsernameField
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from dashboard import accounts
from dashboard.access import staff_only
from ingest.models import Project

_PASSWORD_HELP = "At least 10 characters, and nothing easy to guess."


class UserForm(forms.ModelForm):
    projects = forms.ModelMultipleChoiceField(
        Project.objects.all(), required=False, widget=forms.CheckboxSelectMultiple(attrs={"class": "choices"})
    )

    class Meta:
        model = User
        fields = ["username", "is_staff", "is_active"]
        field_classes = {"username": UsernameField}
        labels = {"is_staff": "Staff"}
        help_texts = {
            "username": "Letters, digits and @ . + - _",
            "is_staff": "Staff see every project, and manage prices, keys and users.",
            "is_active": "A deactivated user is signed out, and cannot sign in.",
        }

    def __init__(self, *args: Any, editor: object, **options: Any) -> None:
        super().__init__(*args, **options)
        if not self.instance.pk:
            del self.fields["is_active"]
            return
        self.initial["projects"] = list(self.instance.projects.all())
        if self.instance == editor:  # so that there is always one member of staff left
            self.fields["is_staff"].disabled = self.fields["is_active"].disabled = True

    @transaction.atomic
    def save(self, commit: bool = True) -> User:
        user = super().save()
        user.projects.set(self.cleaned_data["projects"])
        return user


@staff_only
@never_cache
def users_page(request: HttpRequest) -> HttpResponse:
    form, context = UserForm(request.POST or None, editor=request.user), {}
    if form.is_valid():
        with transaction.atomic():
            created = form.save()
            context = {"created": created, "secret": accounts.reset_password(created)}
        form = UserForm(editor=request.user)
    people = User.objects.order_by("-is_active", "username").prefetch_related("projects")
    return render(request, "settings/users.html", {"people": people, "form": form, **context})


@staff_only
def user_page(request: HttpRequest, pk: int) -> HttpResponse:
    form = UserForm(request.POST or None, instance=get_object_or_404(User, pk=pk), editor=request.user)
    if not form.is_valid():
        return _show(request, pk, form=form)
    messages.success(request, f"Saved {form.save()}.")
    return redirect("settings-users")


@staff_only
@require_POST
def set_password(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    if person == request.user:
        return redirect("settings-password")  # which asks for the old one
    form = _with_password_help(SetPasswordForm(person, request.POST))
    if not form.is_valid():
        return _show(request, pk, password_form=form)
    accounts.reset_password(person, form.cleaned_data["new_password1"])
    messages.success(request, f"The password of {person} is changed, and they are signed out everywhere.")
    return redirect("settings-users")


def password_page(request: HttpRequest) -> HttpResponse:
    form = _with_password_help(PasswordChangeForm(cast(User, request.user), request.POST or None))
    if not form.is_valid():
        return render(request, "settings/password.html", {"form": form})
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is changed, and you are signed out everywhere else.")
    return redirect("settings")


def _with_password_help(form: Any) -> Any:
    form.fields["new_password1"].help_text = _PASSWORD_HELP
    form.fields["new_password2"].label, form.fields["new_password2"].help_text = "New password again", ""
    return form


def _show(request: HttpRequest, pk: int, **changes: object) -> HttpResponse:
    person = User.objects.get(pk=pk)
    form, password_form = UserForm(instance=person, editor=request.user), _with_password_help(SetPasswordForm(person))
    context = {"person": person, "form": form, "password_form": password_form}
    return render(request, "settings/user.html", context | changes)
