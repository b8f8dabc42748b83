"""A month's statement, which ties to its invoices and can be closed.

`invoices` and `usage` tell what is `owed` for a month. `postings` are what a statement charges for that, less what
other statements have charged. `lines` splits the postings by any grouping, and `closing` stores both.
"""
