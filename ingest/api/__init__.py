"""The HTTP endpoints that write."""
