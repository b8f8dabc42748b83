"""Finds a model in the list."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Raw, json

from pricing import names, regions
from pricing.litellm_list.entries import Entry, Figures
from pricing.notes import Origin

BUNDLED = Path(__file__).with_name("prices.json")
_SNAPSHOT = re.compile(r"[-@](?:20\d{6}|20\d\d-\d\d-\d\d|2\d[01]\d[0-3]\d)$")


class Match(NamedTuple):
    label: str  # LiteLLM's name for the provider
    name: str  # on the list
    spelling: str  # of the name that was asked for
    entry: Entry
    url: str
    origin: Origin

    @property
    def regional(self) -> bool:
        return bool(_place(self.name) or regions.split_profile(self.name)[0])


@dataclass(eq=False)
class _List:
    """The models of one of LiteLLM's providers, in one edition of the list."""

    label: str
    text: Raw
    sources: list[str]
    origin: Origin

    @cached_property
    def models(self) -> dict[str, Raw]:
        return json.decode(self.text, type=dict[str, Raw])

    @cached_property
    def _by_short_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.models:
            found[_short(name)].append(name)
        return found

    def exact(self, name: str, spelling: str) -> Match | None:
        if name not in self.models:
            return None
        entry = json.decode(self.models[name], type=Entry)
        return Match(self.label, name, spelling, entry, self.sources[entry.source], self.origin)

    def shortened(self, name: str, spelling: str) -> Match | None:
        """The model less its owner or date, as in `doubao-seed-2.0-pro`, if all that it could mean cost the same."""
        matches = [match for full in self._by_short_name.get(_short(name), ()) if (match := self.exact(full, spelling))]
        if matches and all(match.entry.quotes == matches[0].entry.quotes for match in matches):
            return matches[-1]
        return None


class Index:
    """Editions of the list, newest first. A model that a newer one leaves out keeps its older price."""

    def __init__(self, *editions: Figures) -> None:
        self.editions = editions
        self.day, self.origin = editions[0].day, _origin(editions[0])
        self._lists: dict[str, list[_List]] = {}
        for figures in editions:
            for label, text in figures.lists.items():
                found = _List(label, text, figures.sources, _origin(figures))
                self._lists.setdefault(names.biller(label), []).append(found)

    def __contains__(self, biller: str) -> bool:
        return biller in self._lists

    def models(self) -> Iterator[tuple[str, str]]:
        """Each biller and model, without the variants for regions."""
        for biller, lists in self._lists.items():
            yield from ((biller, name) for found in lists for name in found.models if not _place(name))

    def matches(self, biller: str, model: str, region: str = "") -> Iterator[Match]:
        """The biller's entries for a model, the closest first."""
        lists = sorted(self._lists.get(biller, ()), key=lambda found: _distance(found.label, model, region))
        spellings = list(_spellings(model)) if lists else []
        for prefix in (f"{region}/", "") if region else ("",):
            for find in (_List.exact, _List.shortened):
                for spelling in spellings:
                    yield from filter(None, (find(found, prefix + spelling, spelling) for found in lists))


@cache
def bundled() -> Index:
    return Index(read(BUNDLED.read_bytes()))


def read(data: bytes) -> Figures:
    return json.decode(data, type=Figures)


def _origin(figures: Figures) -> Origin:
    if figures.version:
        return Origin.of("bundled_litellm", version=figures.version)
    return Origin.of("updated_litellm", day=figures.day.isoformat())


def _distance(label: str, model: str, region: str) -> tuple[bool, bool]:
    """A biller may have several lists. The one that the name gives is first, and Vertex AI's only for its own calls."""
    return label not in model.lower().split("/")[:-1], is_other_product(label, region)


def is_other_product(label: str, region: str) -> bool:
    """Google sells a model on Vertex AI and on the Gemini API, and not always at one price."""
    return label.startswith(regions.VERTEX) != region.startswith(regions.VERTEX)


def _spellings(model: str) -> Iterator[str]:
    """Bedrock bills a cross-region profile as the plain model in the region of the call, unless it is global."""
    for name in names.spellings(model):
        yield name
        profile, plain = regions.split_profile(name)
        if profile not in ("", "global"):
            yield plain


def _place(name: str) -> str:
    folder, _, rest = name.partition("/")
    return folder if rest and regions.PLACE.fullmatch(folder) else ""


def _short(name: str) -> str:
    last = _SNAPSHOT.sub("", name.rpartition("/")[2])
    return f"{_place(name)}/{last.replace('.', '-')}"
