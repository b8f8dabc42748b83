"""Tests a relay's prompt cache with a few calls of its own."""
