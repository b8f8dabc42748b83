from django import template

from dashboard.month_wording import grouping_name

register = template.Library()
register.filter(grouping_name)
