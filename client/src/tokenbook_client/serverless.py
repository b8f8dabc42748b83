"""For platforms that freeze or end a process as soon as its handler returns."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing
from functools import wraps
from typing import Any


def followed_by(send: Callable[[], None], handler: Callable[..., Any]) -> Callable[..., Any]:
    """A handler of the same kind and signature, which calls `send` when it has returned or raised."""

    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            return handler(*args, **kwargs)
        finally:
            send()

    def generator(*args: Any, **kwargs: Any) -> Iterator[Any]:
        try:
            yield from handler(*args, **kwargs)
        finally:
            send()

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        try:
            return await handler(*args, **kwargs)
        finally:
            await asyncio.to_thread(send)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        try:
            async with aclosing(handler(*args, **kwargs)) as parts:
                async for part in parts:
                    yield part
        finally:
            await asyncio.to_thread(send)

    if inspect.iscoroutinefunction(handler):
        return wraps(handler)(coroutine)
    if inspect.isasyncgenfunction(handler):
        return wraps(handler)(async_generator)
    if inspect.isgeneratorfunction(handler):
        return wraps(handler)(generator)
    return wraps(handler)(function)
