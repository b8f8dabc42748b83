"""When one of these fails, run `make messages`, translate what it lists, and run it again."""

import gettext

import pytest
from babel.messages import Message

from tests.languages import unmarked
from tokenbook import catalog


def test_every_marked_message_has_a_sound_translation():
    messages = catalog.messages(catalog.refreshed())
    assert len(messages) > 1000
    assert {catalog.english(message): fault for message in messages if (fault := catalog.fault(message))} == {}


def test_the_compiled_catalog_is_up_to_date():
    with catalog.MO_FILE.open("rb") as file:
        compiled = gettext.GNUTranslations(file)

    def look_up(message):
        key = f"{message.context}\x04{{}}" if message.context else "{}"
        if message.pluralizable:
            return compiled.ngettext(key.format(message.id[0]), "", 2)
        return compiled.gettext(key.format(message.id))

    stored = catalog.messages(catalog.stored())
    assert [message.id for message in stored if look_up(message) != catalog.translation(message)] == []


def test_no_template_has_unmarked_words():
    templates = [path for path in catalog.sources() if path.suffix != ".py"]
    assert len(templates) > 100
    assert {path.name: words for path in templates if (words := unmarked.in_template(path.read_text()))} == {}


@pytest.mark.parametrize(
    ("english", "chinese", "fault"),
    [
        ("{count} calls", "{count} 次调用", None),
        ("{count} calls", "", "no translation"),
        ("{count} calls", "{number} 次调用", "placeholders"),
        ("{count:,} calls", "{count} 次调用", "placeholders"),
        ("%(count)s calls", "%(count) 次调用", "placeholders"),
        ("%(share)s%% used", "已用 %(share)s%", "stray %"),
        ('See <a href="%(url)s">Logs</a>', '见<a href="%(url)s">日志', "HTML tags"),
        ("Remove it?", '移除"它"？', 'stray "'),
    ],
)
def test_a_faulty_translation_is_found(english, chinese, fault):
    found = catalog.fault(Message(english, chinese))
    assert fault in found if fault else found is None


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("<p>{{ count }} requests</p>", ["requests"]),
        ('<input placeholder="Search">', ["Search"]),
        ('{% include "part.html" with label="Most lost" %}', ["Most lost"]),
        ('{{ name|default:"Unknown" }}', ["Unknown"]),
        ('{% include "part.html" with label=_("Most lost") %}<p class="muted">{% translate "Save" %}</p>', []),
        ("{% blocktranslate %}Run <b>it</b>{% endblocktranslate %} <code>make run</code> {# Why #}", []),
    ],
)
def test_unmarked_words_are_found(template, words):
    assert unmarked.in_template(template) == words
