"""Reads providers' payloads into token buckets that do not overlap. No database, and no provider rules after here."""
