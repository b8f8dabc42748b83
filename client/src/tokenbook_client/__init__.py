"""Track the cost and prompt-cache use of any LLM call with Tokenbook."""

from .book import Tokenbook
from .delivery.outbox import Stats
from .instrumenting import instrument, uninstrument
from .middleware import ASGIMiddleware, WSGIMiddleware

__all__ = ["ASGIMiddleware", "Stats", "Tokenbook", "WSGIMiddleware", "instrument", "uninstrument"]
