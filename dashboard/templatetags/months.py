from django import template
from django.utils.html import escape
from django.utils.safestring import mark_safe

from dashboard.month_wording import grouping_name

register = template.Library()
register.filter(grouping_name)
_SUMS = (4, 6)  # the positions of the input and of all tokens


@register.simple_tag
def count_cells(figures: list[str], href: str) -> str:
    """The counts and the hit rate of `statement_figures`, which are safe. A template's loop is slow for 400 cells."""
    cells, url = [], escape(href)
    for position, figure in enumerate(figures[:-1]):
        # They all lead to the same requests, so the keyboard stops only at the first.
        skipped = ' tabindex="-1"' if position else ""
        content = f'<a href="{url}"{skipped}>{figure}</a>' if href else figure
        cells.append(f'<td class="num{" strong" if position in _SUMS else ""}">{content}</td>')
    return mark_safe("".join(cells))
