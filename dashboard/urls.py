from django.contrib.auth.views import LogoutView
from django.urls import include, path
from django.views.generic import TemplateView

from dashboard.pages import (
    cache,
    compare,
    connect,
    explain,
    explore,
    logs,
    months,
    overview,
    request,
    saved_views,
    sessions,
    sign_in,
    what_if,
)

urlpatterns = [
    path("", overview.overview_page, name="overview"),
    path("demo", overview.start_demo, name="demo"),
    path("explore", explore.explore_page, name="explore"),
    path("explore/views", saved_views.save_view, name="save-view"),
    path("explore/views/<int:pk>/delete", saved_views.delete_view, name="delete-view"),
    path("logs", logs.logs_page, name="logs"),
    path("requests/<int:pk>", request.request_page, name="request"),
    path("sessions", sessions.sessions_page, name="sessions"),
    path("sessions/<int:pk>", sessions.session_page, name="session"),
    path("cache", cache.cache_page, name="cache"),
    path("explain", explain.explain_page, name="explain"),
    path("what-if", what_if.what_if_page, name="what-if"),
    path("compare", compare.compare_page, name="compare"),
    path("months", months.months_page, name="months"),
    path("", include("dashboard.pages.statements.urls")),
    path("", include("dashboard.pages.prices.urls")),
    path("", include("dashboard.pages.billing.urls")),
    path("", include("dashboard.pages.alerts.urls")),
    path("", include("dashboard.pages.settings.urls")),
    path("connect", connect.connect_page, name="connect"),
    path("connect/arrival", connect.arrival, name="connect-arrival"),
    path("login", sign_in.SignInView.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("api/docs", TemplateView.as_view(template_name="api_docs.html"), name="api-docs"),
    path("api/v1/", include("dashboard.api.urls")),
]
