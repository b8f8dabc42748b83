"""Questions about the ledger, answered from rollups and indexes. Knows no HTTP."""
