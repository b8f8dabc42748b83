"""What is priced: one call's disjoint token buckets, and the terms that it ran under."""

from msgspec import Struct

STANDARD = "standard"
SERVICE_TIERS = (STANDARD, "batch", "flex", "priority", "fast", "ultrafast")


class Usage(Struct, gc=False):
    """`None` is a count that was not reported, which is not 0."""

    uncached_input: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None
    parts: dict[str, int] = {}  # other items: slices of a bucket (`cache_write_1h`, `reasoning`), and fees
    model: str = ""  # when a sub-call names its own
    calls: int = 1  # more when the counts are a sum that cannot be taken apart, and 0 if of an unknown number

    @property
    def input(self) -> int:
        return (self.uncached_input or 0) + (self.cache_read or 0) + (self.cache_write or 0)


class Terms(Struct, frozen=True, gc=False):
    """Whose rates apply, and which of them."""

    provider: str
    model: str
    service_tier: str = STANDARD
    region: str = ""  # "us", "residency", "vertex", "vertex-regional", "cn", or a cloud's own, such as "eu-west-1"
    long_output: bool = False  # the output reached the card's `long_output_from`
