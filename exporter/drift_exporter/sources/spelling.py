"""A value that is no class, but is exactly one of them apart from case and spaces, is that class."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from drift_exporter.sources.engines.dialect import Dialect

_SPACES = " \t\r\n\u00a0"
FLAG_WORDS = {"1": "true", "0": "false"}


def folded(text: str) -> str:
    """Return the text without case and spaces. Letters go one by one, as they do in SQL."""
    return "".join(letter.lower()[0] for letter in text if letter not in _SPACES)


@lru_cache(maxsize=64)
def _by_folded(classes: tuple[str, ...]) -> dict[str, str | None]:
    """Return the class that each folded text spells, or None where it spells several."""
    found: dict[str, str | None] = {}
    for name in classes:
        # In capitals, ß is SS.
        for text in {folded(name), folded(name.upper()), folded(FLAG_WORDS.get(name, name))}:
            found[text] = None if text in found else name
    return dict(sorted(found.items()))


def as_class(text: str | None, classes: tuple[str, ...], *, folds_others: bool = False) -> str | None:
    if text is None:
        return None
    bare = folded(text)
    if bare in _by_folded(classes):
        return _by_folded(classes)[bare] or text
    return bare if folds_others else text


def as_class_sql(dialect: Dialect, text: str, classes: tuple[str, ...], *, folds_others: bool) -> str:
    """Return SQL that does what `as_class` does."""
    bare = f"LOWER({text})"
    for space in _SPACES:
        bare = f"REPLACE({bare}, {dialect.literal(space)}, '')"
    cases = " ".join(
        f"WHEN {dialect.literal(spelling)} THEN {dialect.literal(name) if name else text}"
        for spelling, name in _by_folded(classes).items()
    )
    return f"CASE {bare} {cases} ELSE {bare if folds_others else text} END"


def respelled(values: Counter[str], classes: Iterable[str]) -> Counter[str]:
    """Add up the counts of values that are one class."""
    known = tuple(sorted(classes))
    counts: Counter[str] = Counter()
    for value, rows in values.items():
        counts[as_class(value, known) or value] += rows
    return counts
