from django.urls import path

from dashboard.pages.billing import bill, reconcile, snippet, upload

urlpatterns = [
    path("billing", reconcile.billing_page, name="billing"),
    path("billing/days", reconcile.days_page, name="billing-days"),
    path("billing/unbilled", reconcile.unbilled_page, name="unbilled"),
    path("billing/snippet", snippet.snippet_page, name="snippet"),
    path("billing/import", upload.upload_page, name="import-bill"),
    path("billing/bills/<int:pk>", bill.bill_page, name="bill"),
    path("billing/bills/<int:pk>/resume", bill.resume, name="resume-bill"),
    path("billing/bills/<int:pk>/remove", bill.remove, name="remove-bill"),
]
