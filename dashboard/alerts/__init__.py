"""Detectors find problems in the rollups, `episodes` opens and resolves alerts for them, and `delivery` sends those."""
