"""Everything that reads: one query layer under the pages, the API, exports and alerts."""
