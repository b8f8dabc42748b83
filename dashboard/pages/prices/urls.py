from django.urls import path
from django.views.generic import RedirectView

from dashboard.pages.prices import currency, jobs, rates, rules

urlpatterns = [
    path("prices", rates.prices_page, name="prices"),
    path("prices/model", rates.model_page, name="model-price"),
    path("prices/rules", rules.rules_page, name="price-rules"),
    path("prices/rules/<int:pk>", rules.edit, name="edit-rule"),
    path("prices/rules/<int:pk>/remove", rules.remove, name="remove-rule"),
    path("prices/rules/<int:pk>/remove-all", rules.remove, {"older_too": True}, name="remove-rules"),
    path("prices/changes", RedirectView.as_view(url="/settings/log?topic=prices"), name="price-changes"),
    path("prices/add", rules.add_price, name="add-price"),
    path("prices/alias", rules.add_alias, name="add-alias"),
    path("prices/factor", rules.add_factor, name="add-factor"),
    path("prices/currency", currency.currency_page, name="currency"),
    path("prices/currency/choose", currency.choose, name="choose-currency"),
    path("prices/currency/unit-cost", currency.add_unit_cost, name="add-unit-cost"),
    path("prices/currency/rate", currency.add_exchange_rate, name="add-exchange-rate"),
    path("prices/currency/<int:pk>", currency.edit, name="edit-money-rule"),
    path("prices/currency/<int:pk>/remove", currency.remove, name="remove-money-rule"),
    path("prices/reprice", jobs.reprice_page, name="reprice"),
    path("prices/update", jobs.update_catalog, name="update-catalog"),
    path("prices/jobs/<int:pk>", jobs.job_page, name="price-job"),
    path("prices/jobs/<int:pk>/apply", jobs.apply, name="apply-reprice"),
]
