"""Which model of genai-prices a name means."""

import re
from collections.abc import Iterator

from genai_prices.types import ClauseAnd, ClauseEquals, ClauseOr, ClauseRegex, MatchLogic, ModelInfo, Provider

from pricing import names


def find(provider: Provider, model: str) -> ModelInfo | None:
    for name in names.spellings(model):
        dashed = name.replace(".", "-") if name.startswith("claude-") else name
        for spelling in dict.fromkeys([name, re.sub(r"-(20\d\d)(\d\d)(\d\d)$", r"-\1-\2-\3", dashed)]):
            for entry in provider.models:
                if entry.match.is_match(spelling) and _is_named(entry, spelling):
                    return entry
    return None


def _is_named(entry: ModelInfo, name: str) -> bool:
    """Whether the name really is this model's.

    The catalog matches by prefix and substring, so without this `gemini-3.8-flash-foo` would get Flash's price.
    """
    known = {names.core(entry.id)}
    for clause in clauses(entry.match):
        if isinstance(clause, ClauseEquals | ClauseRegex):
            whole = isinstance(clause, ClauseEquals) or clause.regex.endswith("$")
            if whole and clause.is_match(name):
                return True
        else:
            known.update(map(names.core, vars(clause).values()))
    return names.core(name) in known


def clauses(match: MatchLogic) -> Iterator[MatchLogic]:
    if isinstance(match, ClauseOr | ClauseAnd):
        for clause in match.or_ if isinstance(match, ClauseOr) else match.and_:
            yield from clauses(clause)
    else:
        yield match


def is_exact(entry: ModelInfo, name: str) -> bool:
    """Whether the catalog writes out this very name, and does not only take it for a variant."""
    written = {entry.id, *(text for clause in clauses(entry.match) for text in vars(clause).values())}
    return name.rpartition("/")[2] in {text.lower().rpartition("/")[2] for text in written}
