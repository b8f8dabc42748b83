"""Everything that writes. An event travels one road: source, scrub, normalize, price, record."""
