import random
from datetime import date

import pytest
import time_machine

from dashboard.periods import DAY, Period, midnight
from dashboard.queries.forecast import forecast

MONDAY = date(2026, 8, 17)  # with 11 working days left in the month, and 4 others


def forecast_on(today, daily, hour=0):
    with time_machine.travel(midnight(today) / 10**6 + hour * 3600, tick=False):
        return forecast(daily)


def days_before(today, count):
    return Period.ending(today - DAY, count).days


def test_weekdays_are_expected_to_cost_what_they_usually_do():
    found = forecast_on(MONDAY, {day: 100 if day.weekday() < 5 else 10 for day in days_before(MONDAY, 56)})
    assert (found.spent, found.expected, found.weekly_growth) == (1060, 1060 + 1140, 0)
    assert found.spent <= found.low < found.expected < found.high < found.expected + 50


def test_one_step_up_is_the_new_level_and_no_growth():
    found = forecast_on(MONDAY, {day: 200 if day.month == 8 else 100 for day in days_before(MONDAY, 56)})
    assert (found.expected, found.weekly_growth) == (pytest.approx(31 * 200, rel=0.01), 0)


@pytest.mark.parametrize(("days", "has_range"), [(1, False), (6, False), (20, False), (21, True)])
def test_a_range_needs_three_weeks(days, has_range):
    found = forecast_on(MONDAY, dict.fromkeys(days_before(MONDAY, days), 100))
    assert (found.expected - found.spent, found.history_days, found.low is not None) == (1500, days, has_range)


def test_a_week_with_no_spend_ends_the_history():
    old = dict.fromkeys(days_before(MONDAY - 7 * DAY, 40), 100)
    idle, resumed = forecast_on(MONDAY, old), forecast_on(MONDAY, old | {MONDAY: 5}, hour=12)
    assert idle.is_idle and (idle.expected, idle.high) == (900, None)
    assert (resumed.expected, resumed.high) == (905 + 72, None)


@pytest.mark.parametrize(
    ("weekend", "growth", "noise"), [(1, 0, 0.2), (0, 0, 0.2), (0.3, 0.05, 0.2), (0.3, 0.15, 0.1), (0.3, -0.05, 0.6)]
)
def test_the_range_holds_about_eight_times_in_ten(weekend, growth, noise):
    """On traffic in office hours, with weekends, compound growth and a random factor for each day."""
    pick, runs, held = random.Random(1), 300, 0
    for _ in range(runs):
        today, hour = date(2026, 1, 1) + pick.randrange(365) * DAY, pick.uniform(0, 24)
        month, daily = Period.month(today), {}
        for number, day in enumerate(Period(today - 56 * DAY, month.last).days):
            usual = 10**12 * (1 + growth) ** (number / 7) * (weekend if day.weekday() >= 5 else 1)
            daily[day] = round(usual * pick.lognormvariate(0, noise))
        known = {day: spend for day, spend in daily.items() if day < today}
        found = forecast_on(today, known | {today: round(daily[today] * min(max((hour - 8) / 11, 0), 1))}, hour)
        held += found.low <= sum(daily[day] for day in month.days) <= found.high
    assert 0.72 <= held / runs <= 0.92
