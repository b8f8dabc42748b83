"""What a usage object says, once it is read."""

from msgspec import Struct

from ingest.formats.buckets import LIFETIMES
from ingest.formats.counts import Counts
from pricing.items import BUCKETS
from pricing.usage import Usage


class Reading(Struct, gc=False):
    """All that one usage object says."""

    format: str
    counts: Counts
    tokens: Usage  # the whole call
    charged: list[Usage] = []  # what is priced, part by part; nothing if there is no usage
    billed: int | None = None
    service_tier: str = ""
    region: str = ""
    compacted: bool = False
    summed: str = ""  # the list of sub-calls that `tokens` is the sum of
    lifetime_unknown: bool = False  # its source drops the lifetime of cache writes, and some have none
    output_kind_unknown: bool = False  # the output may be text, pictures or speech
    may_be_sum: bool = False  # a call's usage and a run's total look alike in this shape

    @property
    def lifetimes(self) -> dict[str, int]:
        """The cache writes by lifetime, under names that a usage object may have."""
        return {name: count for name, count in self.counts.values.items() if name in LIFETIMES}

    @property
    def unread(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.counts.unread)))


def with_raw(summary: Reading, raw: Reading) -> Reading:
    """An SDK's summary may hold the provider's own usage. That says more, so it stands if it covers the whole call."""
    summary.counts.unread += [f"raw.{path}" for path in raw.counts.unread]
    summary.service_tier = raw.service_tier = raw.service_tier or summary.service_tier
    summary.region = raw.region = raw.region or summary.region
    if not (raw.charged and _covers(raw.tokens, summary.tokens)) or (raw.counts.odd and not summary.counts.odd):
        return summary
    for bucket in BUCKETS:  # a 0 that only the summary reports
        if getattr(raw.tokens, bucket) is None:
            setattr(raw.tokens, bucket, getattr(summary.tokens, bucket))
    raw.format, raw.counts.unread = summary.format, summary.counts.unread
    raw.counts.sources = {role: found._replace(path=f"raw.{found.path}") for role, found in raw.counts.sources.items()}
    return raw


def _covers(raw: Usage, summary: Usage) -> bool:
    sizes = ("input", "cache_read", "cache_write", "output")
    has_every_token = all((getattr(raw, size) or 0) >= (getattr(summary, size) or 0) for size in sizes)
    return has_every_token and all(name in raw.parts for name, count in summary.parts.items() if count)
