"""Turns a call to a provider into an event that holds no message text."""
