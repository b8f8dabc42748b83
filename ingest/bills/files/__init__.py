"""Reads billers' CSV files into charges."""
