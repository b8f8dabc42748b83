"""Reads billers' files into charges."""
