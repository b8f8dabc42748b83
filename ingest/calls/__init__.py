"""The shapes that one call takes on its way in: an event, then a report, then an entry."""
