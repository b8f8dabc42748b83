"""For the pages that show a session's turns."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _

from dashboard import words
from dashboard.formatting import sentences
from dashboard.queries.turns import CALLS_A_PAGE, Previous
from dashboard.words.prompts import prompt_summary

register = template.Library()
_CALLS_NAMED = 12


@register.filter
def prompt_change(previous: Previous | None, verdict: str) -> str:
    return prompt_summary(previous.prompt, verdict) if previous else ""


@register.filter
def explanation(verdict: str) -> str:
    word = words.VERDICTS[verdict]
    return sentences(word.meaning, word.advice).strip()


@register.filter
def call_links(numbers: list[int]) -> str:
    """The first few numbers, each leading to its row in the session's table."""
    rows = (((number - 1) // CALLS_A_PAGE + 1, number, f"{number:,}") for number in numbers[:_CALLS_NAMED])
    links = format_html_join(", ", '<a href="?page={}#call-{}">{}</a>', rows)
    if len(numbers) > _CALLS_NAMED:
        return format_html(_("{calls} and {count} more"), calls=links, count=f"{len(numbers) - _CALLS_NAMED:,}")
    return links
