"""Reads billers' files, and matches their rows to the requests that they charge for."""
