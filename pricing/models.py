from django.db import models


class PriceRule(models.Model):
    """What an operator says about prices. It outranks the catalog."""

    class Kind(models.TextChoices):
        PRICE = "price"  # `model` costs `rates`
        ALIAS = "alias"  # `model` is priced as `target`
        FACTOR = "factor"  # everything from `provider` costs `factor` times as much
        UNIT_COST = "unit_cost"  # at `provider`, `paid` of `currency` buys `credit` of its dollars
        EXCHANGE_RATE = "exchange_rate"  # 1 USD is `factor` of `currency`

    kind = models.TextField(choices=Kind, default=Kind.PRICE)
    provider = models.TextField(blank=True)  # blank for every provider
    model = models.TextField(blank=True)  # in lower case
    since = models.DateField(null=True, blank=True)  # a UTC day
    rates = models.JSONField(default=dict, blank=True)  # in LiteLLM's format
    target = models.TextField(blank=True)
    factor = models.TextField(blank=True)  # as text, since SQLite would keep a decimal as a float
    currency = models.TextField(blank=True, default="")  # an ISO 4217 code
    paid = models.TextField(blank=True, default="")
    credit = models.TextField(blank=True, default="")
    author = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)


class DisplayCurrency(models.Model):
    """The currency that pages show. There is one row, or none for USD."""

    code = models.TextField()


class PriceChange(models.Model):
    """Who changed what. Every process reloads its prices when a row appears here."""

    class Kind(models.TextChoices):
        SET_RULES = "set_rules"
        REMOVED_RULES = "removed_rules"
        UPDATED_CATALOG = "updated_catalog"
        REPRICED = "repriced"
        CHOSE_CURRENCY = "chose_currency"

    author = models.TextField()
    kind = models.TextField(choices=Kind)
    params = models.JSONField(default=dict)  # `pricing.changes` puts them into words
    outcome = models.JSONField(null=True)  # of a finished reprice; it counts every project, so only staff see it
    created_at = models.DateTimeField(auto_now_add=True)


class CatalogUpdate(models.Model):
    """The catalog as `update_prices` last fetched it."""

    data = models.BinaryField()
    replaces = models.TextField()  # the bundled catalog of that time; an upgrade that brings another one wins
    created_at = models.DateTimeField(auto_now_add=True)


class RateCard(models.Model):
    """A `Card` that priced at least one request."""

    id = models.BigIntegerField(primary_key=True)
    text = models.TextField()
