"""Gets events to the server."""
