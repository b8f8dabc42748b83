"""Watches requests where they leave an HTTP library, which is below every SDK and framework.

`one_client` hooks the HTTP clients inside one object, and `whole_process` hooks their classes. Neither loads a library
that the app has not loaded.
"""
