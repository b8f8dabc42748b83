"""The list of statements, one statement, and the page where staff record its invoices and close it."""
