from django.urls import path

from dashboard.pages.alerts import budgets, destinations, episodes

urlpatterns = [
    path("alerts", episodes.alerts_page, name="alerts"),
    path("alerts/<int:pk>/accept", episodes.accept, name="alert-accept"),
    path("alerts/budgets", budgets.budgets_page, name="budgets"),
    path("alerts/budgets/new", budgets.save_budget, name="budget-save"),
    path("alerts/budgets/<int:pk>", budgets.save_budget, name="budget-save"),
    path("alerts/budgets/<int:pk>/remove", budgets.remove_budget, name="budget-remove"),
    path("alerts/destinations", destinations.destinations_page, name="destinations"),
    path("alerts/destinations/<int:pk>", destinations.change_destination, name="destination-change"),
    path("alerts/destinations/<int:pk>/test", destinations.send_test, name="destination-test"),
    path("alerts/destinations/<int:pk>/remove", destinations.remove_destination, name="destination-remove"),
]
