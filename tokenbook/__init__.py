"""Wiring only: settings, URLs, and the processes that run."""
