"""Which of the names in use are one model: its spellings, and the operator's aliases for it."""

from collections import Counter
from dataclasses import dataclass, field

from dashboard.queries.aggregate import every_group
from dashboard.queries.selection import Selection
from ingest.times import now
from pricing import book, names


@dataclass
class Model:
    key: str
    requests: Counter[tuple[str, str]] = field(default_factory=Counter)  # by provider and name
    spend: int = 0

    @property
    def spellings(self) -> list[str]:
        return sorted({name for _, name in self.requests})

    @property
    def providers(self) -> set[str]:
        return {provider for provider, _ in self.requests}

    @property
    def name(self) -> str:
        """The shortest true spelling, or the key if only aliases are in use."""
        plain = [names.plainest(name) for name in self.spellings if key_of(name) == self.key]
        return min(plain, key=lambda name: (len(name), name), default=self.key)


def key_of(name: str) -> str:
    return names.plainest(name).replace(".", "-")


def models_in(selection: Selection) -> list[Model]:
    """Those with the most providers first, and then the dearest. Aliases count as on the last day."""
    prices, end = book.current(), min(selection.until or now(), now()) - 1
    found: dict[str, Model] = {}
    for group in every_group(selection, ("provider", "model"), figures=("spend",)):
        provider, name = group.key
        if name:
            key = key_of(prices.priced_as(provider, name, end))
            model = found.setdefault(key, Model(key))
            model.requests[provider, name] = group.figures["requests"]
            model.spend += group.figures["spend"]
    return sorted(found.values(), key=lambda model: (-len(model.providers), -model.spend, model.key))


def model_named(models: list[Model], name: str) -> Model:
    """With no name, the first. A model that is not in use has no requests."""
    if not name:
        return models[0] if models else Model("")
    key = key_of(name)
    by_key = (model for model in models if model.key == key)
    by_alias = (model for model in models if key in map(key_of, model.spellings))
    return next(by_key, None) or next(by_alias, None) or Model(key)
