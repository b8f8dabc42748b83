"""Lays imported bills over the requests that they charge for."""
