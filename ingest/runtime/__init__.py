"""What the rest stands on: jobs, locks, outbound HTTP and the database."""
