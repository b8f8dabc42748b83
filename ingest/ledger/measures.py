from ingest.models.measures import MEASURES, Totals

__all__ = ["MEASURES", "Totals"]
