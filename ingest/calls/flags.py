"""A request's flags, as bits. The order is stored, so add new ones at the end."""

NAMES = (
    "unpriced",
    "assumed_rate",
    "no_usage",
    "inconsistent_usage",
    "incomplete",
    "billed_differs",
    "billed_as_uncached",
    "unpriced_fee",
    "unread_usage",
)
BITS = {name: 1 << position for position, name in enumerate(NAMES)}
UNPRICED = BITS["unpriced"]
ASSUMED_RATE = BITS["assumed_rate"]
NO_USAGE = BITS["no_usage"]
INCONSISTENT_USAGE = BITS["inconsistent_usage"]
INCOMPLETE = BITS["incomplete"]
BILLED_DIFFERS = BITS["billed_differs"]
BILLED_AS_UNCACHED = BITS["billed_as_uncached"]
UNPRICED_FEE = BITS["unpriced_fee"]
UNREAD_USAGE = BITS["unread_usage"]
COST_UNKNOWN = UNPRICED | NO_USAGE  # the requests that `unpriced_requests` counts


def names(flags: int) -> list[str]:
    return [name for name, bit in BITS.items() if flags & bit]
