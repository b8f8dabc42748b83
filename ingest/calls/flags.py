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
)
BITS = {name: 1 << position for position, name in enumerate(NAMES)}
(
    UNPRICED,
    ASSUMED_RATE,
    NO_USAGE,
    INCONSISTENT_USAGE,
    INCOMPLETE,
    BILLED_DIFFERS,
    BILLED_AS_UNCACHED,
    UNPRICED_FEE,
) = BITS.values()
COST_UNKNOWN = UNPRICED | NO_USAGE  # the requests that `unpriced_requests` counts


def names(flags: int) -> list[str]:
    return [name for name, bit in BITS.items() if flags & bit]
