"""The models that a page diagnoses, where there are too many to diagnose them all."""

from heapq import nlargest
from typing import NamedTuple

from dashboard.queries import rollups
from dashboard.queries.aggregate import Group, every_group
from dashboard.queries.selection import Selection

MOST_MODELS = 100


class Leading(NamedTuple):
    selection: Selection  # narrowed to the models that were taken
    taken: int
    left_out: int


def leading_models(selection: Selection, limit: int | None = None) -> Leading | None:
    """Half of them have lost most, and the others have spent most. `None` if no model need be left out."""
    most = limit or MOST_MODELS
    # The rollups ignore a filter on a user or tag, so they can only rule it out.
    models = rollups.days(selection).values("model").order_by().distinct()
    if rollups.are_quicker(selection) and not models[most:].exists():
        return None
    by_spend = list(every_group(selection, ["model"], figures=["spend", "lost", "possible_saving"], sort="spend"))
    if len(by_spend) <= most:
        return None
    losing_most = nlargest(most // 2, by_spend, key=_avoidable_cost)
    names = list(dict.fromkeys(model.key[0] for model in [*losing_most, *by_spend]))
    taken, left_out = names[:most], names[most:]
    return Leading(selection.where("model", *taken), len(taken), len(left_out))


def _avoidable_cost(model: Group) -> int:
    return model.figures["lost"] + model.figures["possible_saving"]
