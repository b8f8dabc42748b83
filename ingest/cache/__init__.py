"""Judges whether the prompt cache worked on a turn. Pure: it reads no database."""
