from django.urls import path

from dashboard.pages.statements import closing, index, statement

urlpatterns = [
    path("statements", index.statements_page, name="statements"),
    path("months/<str:month>/statement", statement.statement_page, name="statement"),
    path("statements/<str:month>/close", closing.closing_page, name="close-month"),
    path("statements/<str:month>/reopen", closing.reopen, name="reopen-month"),
    path("statements/<str:month>/invoices", closing.save_invoice, name="invoice-save"),
    path("statements/<str:month>/invoices/<int:pk>", closing.save_invoice, name="invoice-save"),
    path("statements/<str:month>/invoices/<int:pk>/remove", closing.remove_invoice, name="invoice-remove"),
]
