"""The target of a what-if, as it is written in a URL."""

from dashboard.params import Checked, any_or_one_of, text_field
from dashboard.queries.what_if import Target
from dashboard.words import TIERS


class TargetForm(Checked):
    as_model = text_field("The model to price every request on. By default, its own.")
    as_provider = text_field("Who would bill them. By default, their own provider, or the new model's maker.")
    as_tier = any_or_one_of(TIERS, "By default, their own service tier.")

    def target(self) -> Target:
        given = self.checked()
        return Target(given["as_model"].strip(), given["as_provider"].strip(), given["as_tier"])
