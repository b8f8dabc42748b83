"""Detectors read the rollups, `episodes` turns their findings into alerts, and `delivery` sends them."""
