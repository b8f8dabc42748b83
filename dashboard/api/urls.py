from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView

from dashboard.api import (
    alerts,
    billing,
    compare,
    exports,
    prices,
    relays,
    requests,
    sessions,
    snippets,
    summaries,
    values,
)

urlpatterns = [
    path("schema", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path("requests", requests.RequestsView.as_view()),
    path("requests/<path:request_id>/snippet", snippets.RequestSnippetView.as_view()),
    path("requests/<path:request_id>", requests.RequestView.as_view()),
    path("sessions", sessions.SessionsView.as_view()),
    path("sessions/<path:session_id>", sessions.SessionView.as_view()),
    path("months/<str:month>", summaries.MonthView.as_view()),
    path("months/<str:month>/export.csv", exports.MonthCsvView.as_view(), name="export-month"),
    path("export/requests.csv", exports.RequestsCsvView.as_view(), name="export-csv"),
    path("export/requests.jsonl", exports.RequestsLinesView.as_view(), name="export-jsonl"),
    path("values", values.ValuesView.as_view(), name="filter-values"),
    path("prices", prices.PricesView.as_view()),
    path("snippet", snippets.SnippetView.as_view()),
    path("billing/<str:month>", billing.ReconciliationView.as_view()),
    path("relays/<str:month>", relays.RelaysView.as_view()),
    path("relays/<str:month>/snippet", relays.RelaySnippetView.as_view()),
    path("bills", billing.BillsView.as_view()),
    path("bills/<int:bill_id>/unmatched", billing.UnmatchedView.as_view()),
    path("overview", summaries.OverviewView.as_view()),
    path("cache", summaries.CacheView.as_view()),
    path("compare", compare.CompareView.as_view()),
    path("alerts", alerts.AlertsView.as_view()),
    path("budgets", alerts.BudgetsView.as_view()),
]
