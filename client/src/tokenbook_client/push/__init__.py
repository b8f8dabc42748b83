"""Sends coding agents' logs to a server, less their text. The server is what reads them."""
