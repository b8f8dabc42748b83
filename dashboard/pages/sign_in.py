from urllib.parse import urlsplit

from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.encoding import iri_to_uri

from dashboard.languages import is_for_programs


class SignInView(LoginView):
    redirect_authenticated_user = True

    def get_success_url(self) -> str:
        """A sign-in that has ended sends even "Sign out" here, and there is no going back to that."""
        url = super().get_success_url()
        if urlsplit(url).path in (reverse("login"), reverse("logout")):
            return self.get_default_redirect_url()
        return url

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        """A browser that is redirected to a download stays on the page that it was on, which would be this form."""
        response, url = super().form_valid(form), self.get_success_url()
        if is_for_programs(urlsplit(url).path):
            response = render(self.request, "registration/download.html", {"url": url})
            response["Refresh"] = f"0; url={iri_to_uri(url)}"
        return response
