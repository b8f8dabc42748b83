"""The models that a page diagnoses, where there are too many to diagnose them all."""

from heapq import nlargest
from typing import NamedTuple

from dashboard.queries import rollups
from dashboard.queries.aggregate import Group, every_group
from dashboard.queries.selection import Selection

MOST_MODELS = 200


class Leading(NamedTuple):
    selection: Selection
    left_out: int  # models

    @property
    def models(self) -> int:
        """Only if some are left out."""
        return len(self.selection.only["model"])


def leading_models(selection: Selection) -> Leading:
    """Half of them have lost most, and the others have spent most."""
    if not rollups.days(selection).values("model").order_by().distinct()[MOST_MODELS:].exists():
        return Leading(selection, 0)
    models = list(every_group(selection, ["model"], figures=["spend", "lost", "possible_saving"]))
    if len(models) <= MOST_MODELS:
        return Leading(selection, 0)
    losing_most = nlargest(MOST_MODELS // 2, models, key=_at_stake)
    names = list(dict.fromkeys(model.key[0] for model in [*losing_most, *models]))
    return Leading(selection.where("model", *names[:MOST_MODELS]), len(models) - MOST_MODELS)


def _at_stake(model: Group) -> int:
    return model.figures["lost"] + model.figures["possible_saving"]
