"""The Billing area."""
