"""The names that `date_format` and the `date` filter take. Every language defines all of them."""

DATE_FORMAT = "j M Y"  # 5 Sep 2026
LONG_DATE_FORMAT = "j F Y"  # 5 September 2026
WEEKDAY_DATE_FORMAT = "D j M Y"  # Sat 5 Sep 2026
MONTH_DAY_FORMAT = "j M"  # 5 Sep
WEEKDAY_MONTH_DAY_FORMAT = "l j M"  # Saturday 5 Sep
YEAR_MONTH_FORMAT = "F Y"  # September 2026
SHORT_YEAR_MONTH_FORMAT = "M Y"  # Sep 2026
DATETIME_FORMAT = "j M Y, H:i"  # 5 Sep 2026, 20:45
MONTH_DAY_TIME_FORMAT = "j M H:i"  # 5 Sep 20:45
MONTH_DAY_SECONDS_FORMAT = "j M H:i:s"  # 5 Sep 20:45:07

# For Plotly, in d3's notation.
CHART_MONTH_DAY_FORMAT = "%-d %b"
CHART_DATE_FORMAT = "%a %-d %b %Y"
