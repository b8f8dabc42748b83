"""Each detector takes a `Watch`, and yields a `Finding` for each fault and an `Ending` for each that is over."""
