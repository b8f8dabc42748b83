"""Keeps the Chinese catalog in step with the source. `make messages` runs it, and needs no gettext tools."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message, mofile, pofile
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.utils.translation import templatize

ROOT = Path(__file__).resolve().parent.parent
PO_FILE = ROOT / "tokenbook/locale/zh_Hans/LC_MESSAGES/django.po"
MO_FILE = PO_FILE.with_suffix(".mo")

_PACKAGES = ("dashboard", "ingest", "pricing", "tokenbook")
_KEYWORDS = DEFAULT_KEYWORDS | {
    "gettext_noop": DEFAULT_KEYWORDS["gettext"],
    **{f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")},
}
_HEADER = "# Tokenbook in Simplified Chinese, translated by a model. `make messages` refreshes this file."
_FIXED_DATE = datetime(2027, 1, 1, tzinfo=UTC)  # so that the same messages always give the same bytes
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd]|\{\w*(?:[.!:][^{}]*)?\}")
_TAG = re.compile(r"</?[a-z][^<>]*>")


def sources(root: Path = ROOT) -> Iterator[Path]:
    for package in _PACKAGES:
        yield from sorted((root / package).rglob("*.py"))
    yield from sorted(path for path in (root / "templates").rglob("*") if path.is_file())


def _as_python(path: Path) -> str:
    text = path.read_text("utf-8")
    if path.suffix == ".py":
        return text if "gettext" in text else ""
    # Django turns the tags into calls, but keeps the template's indentation, which Python would refuse.
    return "\n".join(line.strip() for line in templatize(text, origin=str(path)).splitlines())


def marked(root: Path = ROOT) -> Catalog:
    """Every message that the source marks for translation, with no translations."""
    catalog = Catalog(
        "zh_Hans",
        header_comment=_HEADER,
        project="Tokenbook",
        version="",
        msgid_bugs_address=" ",
        last_translator="A model",
        language_team="Simplified Chinese",
        creation_date=_FIXED_DATE,
        revision_date=_FIXED_DATE,
        fuzzy=False,
    )
    for path in sources(root):
        place = (path.relative_to(root).as_posix(), 0)
        for _, text, _, context in extract("python", BytesIO(_as_python(path).encode()), _KEYWORDS):
            message = catalog.add(text, locations=[place], context=context)
            message.flags.clear()  # Babel takes "50% done" for a format
    return catalog


def stored() -> Catalog:
    with PO_FILE.open("rb") as file:
        return pofile.read_po(file)


def refreshed() -> Catalog:
    """What the source marks now, with the translations that the stored catalog has."""
    catalog, known = marked(), stored()
    for message in messages(catalog):
        if old := known.get(message.id, message.context):
            translate(message, translation(old))
    return catalog


def messages(catalog: Catalog) -> list[Message]:
    return [message for message in catalog if message.id]  # the one with no id is the header


def english(message: Message) -> str:
    """The plural, if there is one, since Chinese has one form for every count."""
    return message.id if isinstance(message.id, str) else message.id[-1]


def translation(message: Message) -> str:
    text = message.string or ""
    return text if isinstance(text, str) else text[0]


def translate(message: Message, text: str) -> None:
    message.string = (text,) if text and message.pluralizable else text


def fault(message: Message) -> str | None:
    """Why a message's translation cannot be shown, if it cannot."""
    source, text = english(message), translation(message)
    if not text:
        return "it has no translation"
    if set(_PLACEHOLDER.findall(source)) != set(_PLACEHOLDER.findall(text)):
        return "its placeholders differ"
    if Counter(_TAG.findall(source)) != Counter(_TAG.findall(text)):
        return "its HTML tags differ"
    # A template does not escape a translation, and formats it with the % operator.
    for sign in '%{}"<':
        if sign in _words(text) and sign not in _words(source):
            return f"it has a stray {sign}"
    return None


def _words(text: str) -> str:
    return _TAG.sub("", _PLACEHOLDER.sub("", text.replace("%%", "")))


def po_bytes(catalog: Catalog) -> bytes:
    file = BytesIO()
    pofile.write_po(file, catalog, width=0, include_lineno=False)
    return file.getvalue().rstrip() + b"\n"


def mo_bytes(catalog: Catalog) -> bytes:
    file = BytesIO()
    mofile.write_mo(file, catalog)
    return file.getvalue()


def main() -> int:
    catalog = refreshed()
    PO_FILE.write_bytes(po_bytes(catalog))
    MO_FILE.write_bytes(mo_bytes(catalog))
    faulty = [message for message in messages(catalog) if fault(message)]
    for message in faulty:
        print(f"{message.locations[0][0]}: {english(message)!r}: {fault(message)}")
    if faulty:
        print(f"Mend these in {PO_FILE.relative_to(ROOT)}, and run `make messages` again.")
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
