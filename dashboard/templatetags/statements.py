from django import template
from django.utils.html import format_html_join

from dashboard.formatting import number
from dashboard.templatetags.tokenbook import statement_figures
from ingest.models.measures import Totals

register = template.Library()


@register.filter
def token_cells(totals: Totals) -> str:
    """A row of statements/tokens.html. A template would take too long over thousands of them."""
    figures = [*statement_figures(totals), number(totals.unpriced_requests)]
    return format_html_join("", '<td class="num">{}</td>', ((figure,) for figure in figures))
