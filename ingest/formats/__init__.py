"""Provider payloads in, disjoint token buckets out. Pure: provider branching ends here."""
