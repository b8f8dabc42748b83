"""The audit of a relay, from its own log."""
