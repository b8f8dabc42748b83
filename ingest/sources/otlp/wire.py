"""Reads OTLP's protobuf and JSON encodings into one flat kind of record."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import DecodeError, Raw, Struct, json

from ingest.formats.scrub import DROPPED_NUMBERS
from ingest.sources.json_events import Unreadable, split
from ingest.sources.otlp.size import check_size

Scalar = str | int | float | bool
_ERROR = (2, "STATUS_CODE_ERROR")
_MAX_SHARED = 256  # a resource's attributes are copied to each of its records; SDKs stop at 128
_SCALARS = frozenset(("string_value", "int_value", "double_value", "bool_value"))
RESPONSE_HEADER = "http.response.header."
WORD_LISTS = ("tag.tags", "tags", "ai.telemetry.metadata.tags", "langfuse.trace.tags")  # kept as JSON


class Labels(Struct, gc=False):
    session_id: str = ""
    user: str = ""
    tags: dict[str, Any] = {}


class Record(Struct, gc=False):
    """A span or a log record."""

    scope: str
    name: str
    attributes: dict[str, Scalar]  # its own, over its resource's
    trace_id: str
    span_id: str
    parent_id: str = ""
    start: float = 0  # nanoseconds
    end: float = 0
    failed: bool = False
    labels: Labels | None = None  # its own, once they are read
    inherited: Labels | None = None  # from the spans above it in its export

    @property
    def key(self) -> str:
        return f"{self.trace_id}-{self.span_id}"

    @property
    def parent_key(self) -> str:
        return f"{self.trace_id}-{self.parent_id}" if self.parent_id not in ("", self.span_id) else ""

    def text(self, *names: str) -> str:
        """The first of these attributes that has a value."""
        attributes = self.attributes
        for name in names:
            if name in attributes and (value := attributes[name]) != "":
                return str(value)
        return ""

    def default(self, names: tuple[str, ...], value: str) -> None:
        """Gives it this value, unless one of these attributes has one."""
        if value and not self.text(*names):
            self.attributes[names[0]] = value


# The JSON encoding, under the names and methods of the protobuf classes, so that one reader serves both.
class _Message(Struct, rename="camel"):
    pass


class _Unread(_Message):
    """An array or a map, of which mostly only the presence is noted."""

    values: Raw = Raw(b"[]")


class _Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: _Unread | None = None
    kvlist_value: _Unread | None = None

    def WhichOneof(self, group: str) -> str | None:
        return next((name for name in self.__struct_fields__ if getattr(self, name) is not None), None)


class _Pair(_Message):
    key: str = ""
    value: _Value | None = None


class _Status(_Message):
    code: int | str | None = 0


class _Item(_Message):
    name: str | None = ""
    event_name: str | None = ""
    body: _Value | None = None
    attributes: list[_Pair] | None = None
    trace_id: str | None = ""
    span_id: str | None = ""
    parent_span_id: str | None = ""
    start_time_unix_nano: int | float | None = 0
    end_time_unix_nano: int | float | None = 0
    time_unix_nano: int | float | None = 0
    observed_time_unix_nano: int | float | None = 0
    status: _Status | None = None


class _Scoped(_Message):
    scope: _Item | None = None
    spans: list[_Item] | None = None
    log_records: list[_Item] | None = None


class _Resource(_Message):
    resource: _Item | None = None
    scope_spans: list[_Scoped] | None = None
    scope_logs: list[_Scoped] | None = None


class _Export(_Message):
    resource_spans: list[_Resource] | None = None
    resource_logs: list[_Resource] | None = None


_from_json = json.Decoder(_Export, strict=False).decode  # 64-bit integers come as strings


def spans(body: bytes, *, as_json: bool) -> Iterator[Record]:
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData  # most servers never need protobuf

    for scope, attributes, s in _items(_decode(body, TracesData, as_json).resource_spans, "scope_spans", "spans"):
        ids = _hex(s.trace_id), _hex(s.span_id), _hex(s.parent_span_id)
        times = s.start_time_unix_nano or 0, s.end_time_unix_nano or 0
        yield Record(scope, s.name or "", attributes, *ids, *times, bool(s.status) and s.status.code in _ERROR)


def logs(body: bytes, *, as_json: bool) -> Iterator[Record]:
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    for scope, attributes, log in _items(_decode(body, LogsData, as_json).resource_logs, "scope_logs", "log_records"):
        name = log.event_name or (log.body and log.body.string_value) or ""
        time = log.time_unix_nano or log.observed_time_unix_nano or 0
        yield Record(scope, name, attributes, _hex(log.trace_id), _hex(log.span_id), end=time)


def _items(resources: Any, scopes: str, items: str) -> Iterator[tuple[str, dict[str, Scalar], Any]]:
    """Each span or log record, after its scope's name and its attributes. In JSON any field may be null."""
    for resource in resources or ():
        shared = _shared(resource)
        for scoped in getattr(resource, scopes) or ():
            scope = (scoped.scope and scoped.scope.name) or ""
            for item in getattr(scoped, items) or ():
                yield scope, _attributes(item, shared), item


def _decode(body: bytes, kind: Any, as_json: bool) -> Any:
    from google.protobuf.message import DecodeError as NotProtobuf

    try:
        if not as_json:
            check_size(body, kind.DESCRIPTOR)
            return kind.FromString(body)
        if not body.lstrip().startswith(b"["):
            return _from_json(split(body or b"{}")[0])
    except (NotProtobuf, DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = f": {error}" if isinstance(error, DecodeError) else ""
        raise Unreadable(f"The body is not an OTLP export in {'JSON' if as_json else 'protobuf'}{cause}.") from None
    raise Unreadable("The body is not an OTLP export in JSON: it is an array.")


def _shared(resource: Any) -> dict[str, Scalar]:
    return dict(islice(_attributes(resource.resource, {}).items(), _MAX_SHARED))


def _attributes(holder: Any, inherited: dict[str, Scalar]) -> dict[str, Scalar]:
    found = inherited.copy()
    for pair in (holder and holder.attributes) or ():
        if (value := pair.value) is None:
            continue
        if plain := value.string_value or value.int_value:  # most are, and asking for the kind costs more
            found[pair.key] = plain
        elif (kind := value.WhichOneof("value")) in _SCALARS:
            found[pair.key] = getattr(value, kind)
        elif kind and pair.key.startswith("gen_ai.usage."):
            found[f"{pair.key}.{DROPPED_NUMBERS}"] = 1
        elif kind == "array_value" and pair.key in WORD_LISTS:
            found[pair.key] = json.encode(_strings(value.array_value)).decode()
        elif kind == "array_value" and pair.key.startswith(RESPONSE_HEADER):
            found[pair.key] = ", ".join(_strings(value.array_value))
    return found


def _strings(array: Any) -> list[str]:
    values = array.values
    if isinstance(values, Raw):
        try:
            values = json.decode(values, type=list[_Value], strict=False)
        except (DecodeError, UnicodeDecodeError):
            return []
    return [value.string_value for value in values if value.string_value]


def _hex(identifier: bytes | str | None) -> str:
    if not identifier:
        return ""
    text = identifier.hex() if isinstance(identifier, bytes) else identifier.lower()
    return text if text.strip("0") else ""
