"""Each way in, as a thin adapter to `Event`."""
