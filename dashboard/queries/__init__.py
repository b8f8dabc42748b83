"""Questions about the ledger, answered from rollups and the column copy. Knows no HTTP."""
