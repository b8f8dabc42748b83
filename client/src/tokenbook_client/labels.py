"""Whom a call is for: its session, thread, user and tags, carried by a context variable."""

import hashlib
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

from .rules import RULES
from .safety import never_raises

MAX_NAME: int = RULES["limits"]["name_length"]
MAX_TAGS: int = RULES["limits"]["tags"]

Labels = Mapping[str, Any]
# Asked at each call, because a web framework may learn the user and the route after our middleware has run.
Source = Callable[[], Labels | None]
T = TypeVar("T")

_sources: ContextVar[tuple[Source, ...]] = ContextVar("tokenbook_labels", default=())


def current(*innermost: Labels) -> dict[str, Any]:
    """The labels in force, as event fields. Inner ones win, and tags add up."""
    labels: dict[str, Any] = {}
    for found in (*map(_ask, _sources.get()), *map(_cleaned, innermost)):
        if found:
            labels = _overlay(labels, found) if labels else found
    return labels


@never_raises
def _ask(source: Source) -> dict[str, Any]:
    return _cleaned(source() or {})


def _cleaned(given: Labels) -> dict[str, Any]:
    labels: dict[str, Any] = {
        key: name(given[key]) for key in ("session_id", "thread", "user") if given.get(key) not in (None, "")
    }
    if given.get("tags"):
        tags = ((name(key), name(value)) for key, value in given["tags"].items() if value is not None)
        if kept := dict(islice(tags, MAX_TAGS)):
            labels["tags"] = kept
    return labels


def _overlay(outer: Labels, inner: Labels) -> dict[str, Any]:
    labels = {**outer, **inner}
    if "thread" not in inner and outer.get("session_id") not in (None, labels.get("session_id")):
        labels.pop("thread", None)  # it was a thread of the outer session
    if "tags" in inner and "tags" in outer:
        labels["tags"] = dict(islice({**outer["tags"], **inner["tags"]}.items(), MAX_TAGS))
    return labels


def name(value: object) -> str:
    """A label as the server accepts it: one that is too long or unprintable is cut, and ends in a hash of the whole."""
    text = str(value)
    if len(text) <= MAX_NAME and text.isprintable():
        return text
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
    return "".join(filter(str.isprintable, text[: MAX_NAME - 17])) + "~" + digest


@contextmanager
def applied(source: Source) -> Iterator[None]:
    _sources.set((*_sources.get(), source))
    try:
        yield
    finally:
        # Not `reset`, which raises when a generator ends in another context than it began in.
        _sources.set(tuple(other for other in _sources.get() if other is not source))


def with_present_labels(function: Callable[..., Awaitable[T]]) -> Callable[..., Awaitable[T]]:
    """Wraps an async function, so that it runs with the labels of here and not those of its caller."""
    present = _sources.get()

    async def wrapped(*args: Any) -> T:
        callers = _sources.get()
        _sources.set(present)
        try:
            return await function(*args)
        finally:
            _sources.set(callers)

    return wrapped


class StreamLabels:
    """Keeps the present labels for a streamed body, which runs step by step after its view has returned."""

    def __init__(self) -> None:
        self._sources = _sources.get()

    @contextmanager
    def resumed(self) -> Iterator[None]:
        outer = _sources.get()
        _sources.set(self._sources)
        try:
            yield
        finally:
            self._sources = _sources.get()
            _sources.set(outer)

    def through(self, body: Iterable[T]) -> Iterator[T]:
        with self.resumed():
            parts = iter(body)
        while True:
            with self.resumed():
                try:
                    part = next(parts)
                except StopIteration:
                    return
            yield part

    async def through_async(self, body: AsyncIterable[T]) -> AsyncIterator[T]:
        parts = aiter(body)
        while True:
            with self.resumed():
                try:
                    part = await anext(parts)
                except StopAsyncIteration:
                    return
            yield part
