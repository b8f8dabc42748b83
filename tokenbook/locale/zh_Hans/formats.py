DATE_FORMAT = "Y年n月j日"
LONG_DATE_FORMAT = "Y年n月j日"
WEEKDAY_DATE_FORMAT = "Y年n月j日 D"
MONTH_DAY_FORMAT = "n月j日"
WEEKDAY_MONTH_DAY_FORMAT = "n月j日（D）"
YEAR_MONTH_FORMAT = "Y年n月"
SHORT_YEAR_MONTH_FORMAT = "Y年n月"
DATETIME_FORMAT = "Y年n月j日 H:i"
MONTH_DAY_TIME_FORMAT = "n月j日 H:i"
MONTH_DAY_SECONDS_FORMAT = "n月j日 H:i:s"

CHART_MONTH_DAY_FORMAT = "%-m月%-d日"
CHART_DATE_FORMAT = "%Y年%-m月%-d日"

# A form writes its values in the first of each, and a browser's date picker reads only ISO 8601.
DATE_INPUT_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日"]
DATETIME_INPUT_FORMATS = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y/%m/%d %H:%M"]
