"""Finds English that was never marked for translation."""

import re
from html.parser import HTMLParser

from django.template.base import Lexer, TokenType

# Names that Chinese text keeps as they are.
NAMES = re.compile(
    r"\b(Tokenbook|Claude Code|Codex|Gemini CLI|[oO]pen[cC]ode|LiteLLM|OpenTelemetry|OpenAI|Anthropic|OpenRouter|Python"
    r"|JavaScript|TypeScript|Node\.js|Next\.js|curl|Slack|Discord|Redis|PostgreSQL|SQLite|ClickHouse|DuckDB|Excel|Parquet"
    r"|Markdown|JSON Lines|JSON lines|Webhook|[tT]oken|English|new-api|one-api|sub2api)\b",
    re.ASCII,
)
# A word stands alone: it is no part of a model's name, a path or a field's name.
_WORD = r"(?<![\w./:=@#$%-])[A-Za-z][a-z]+(?![\w/=@(-]|[.:]\w)"
_PHRASE = re.compile(f"{_WORD}(?: {_WORD})*", re.ASCII)
_READ_ATTRIBUTES = {"alt", "aria-label", "title", "placeholder", "label", "data-confirm", "data-label"}
_VERBATIM = {"code", "pre", "kbd", "samp", "script", "style", "textarea"}
_VOID = {"br", "hr", "img", "input", "link", "meta", "col", "wbr"}
# In a tag, a quoted text that starts with a capital or holds two words, unless it is inside _().
_ARGUMENT = re.compile(r"""(?:=|\|(?:default|default_if_none|yesno|add):)(["'])([A-Z][a-z]+.*?|[a-z]+ [a-z]+.*?)\1""")


def english_phrases(text):
    return _PHRASE.findall(NAMES.sub("…", text))


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.texts = []
        self.verbatim = []  # the open elements, from the outermost one that is not translated

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if self.verbatim or tag in _VERBATIM or attributes.get("translate") == "no":
            if tag not in _VOID:
                self.verbatim.append(tag)
        else:
            self.texts += [value for name, value in attributes.items() if name in _READ_ATTRIBUTES and value]

    def handle_endtag(self, tag):
        if tag in self.verbatim:
            while self.verbatim.pop() != tag:
                pass

    def handle_data(self, text):
        if not self.verbatim and text.strip():
            self.texts.append(" ".join(text.split()))


def texts_of(html):
    """What a person reads or hears on a page, but for code and whatever has translate="no"."""
    reader = _Reader()
    reader.feed(html)
    reader.close()
    return reader.texts


def in_template(source):
    html, found, skipping = [], [], False
    for token in Lexer(source).tokenize():
        tag = token.contents.split()[0] if token.token_type == TokenType.BLOCK else ""
        if tag in ("endblocktranslate", "endcomment"):
            skipping = False
        elif skipping or token.token_type == TokenType.COMMENT:
            continue
        elif token.token_type == TokenType.TEXT:
            html.append(token.contents)
        else:
            skipping = tag in ("blocktranslate", "comment")
            html.append(" ")
            found += [text for _, text in _ARGUMENT.findall(token.contents)]
            found += re.findall(r"\|(?:pluralize|counted)\b", token.contents)
    return [text for text in found + texts_of("".join(html)) if english_phrases(text)]
