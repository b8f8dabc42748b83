import pytest

from dashboard.formatting import places_to_subtract, usd
from pricing.money import TICKS_PER_USD


@pytest.mark.parametrize(
    ("billed", "cost", "written"),
    [
        (9, 8.3712, "$9.00 $8.37 $0.63"),
        (2, 2, "$2.00 $2.00 $0.00"),
        (0.24, 0.1444, "$0.2400 $0.1444 $0.0956"),
        (1.65, 0.945, "$1.650 $0.945 $0.705"),  # not $1.65, $0.95 and $0.71
        (10.004, 12.0071, "$10.004 $12.007 −$2.003"),
    ],
)
def test_a_subtraction_holds_as_it_is_written(billed, cost, written):
    billed, cost = round(billed * TICKS_PER_USD), round(cost * TICKS_PER_USD)
    places = places_to_subtract(billed, cost)
    assert " ".join(usd(ticks, places) for ticks in (billed, cost, billed - cost)) == written
