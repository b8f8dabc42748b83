from django.urls import path

from dashboard.pages.billing import bill, reconcile, relay_audit, relay_upload, snippet, upload

urlpatterns = [
    path("billing", reconcile.billing_page, name="billing"),
    path("billing/days", reconcile.days_page, name="billing-days"),
    path("billing/unbilled", reconcile.unbilled_page, name="unbilled"),
    path("billing/snippet", snippet.snippet_page, name="snippet"),
    path("billing/import", upload.upload_page, name="import-bill"),
    path("billing/relay", relay_audit.audit_page, name="relay-audit"),
    path("billing/relay/import", relay_upload.upload_page, name="import-relay-log"),
    path("billing/bills/<int:pk>", bill.bill_page, name="bill"),
    path("billing/bills/<int:pk>/resume", bill.resume, name="resume-bill"),
    path("billing/bills/<int:pk>/remove", bill.remove, name="remove-bill"),
]
