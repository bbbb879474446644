"""What was found out about a file is kept with it, so that a change to a folder reads only what changed."""

import glob
import itertools
import os
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from drift_exporter.sources.files.quoting import literal, literals

FILE = "drift_file"
"""This column has the number of each row's file."""

_FILES_PER_STATEMENT = 500
_HEAD_BYTES = 100_000
# The first rows only suggest what all of them are then tested for, so a wide file can do with fewer.
_HEAD_VALUES = 50_000
_FEWEST_HEAD_ROWS = 50
_MOST_HEAD_ROWS = 500

Fetch = Callable[[str], list[Any]]
"""It runs a statement, and lets DuckDB's own errors through."""

Signature = tuple[int, ...]
"""It starts with the file's size and time of writing, and changes when the file is replaced or written to."""


class Copy:
    """A temporary file, which is deleted once nothing refers to it."""

    def __init__(self, suffix: str = ".parquet", folder: Path | None = None) -> None:
        descriptor, self.path = tempfile.mkstemp(suffix, "drift-exporter-", folder)
        os.close(descriptor)
        weakref.finalize(self, Path(self.path).unlink, missing_ok=True)


class Found(NamedTuple):
    """The files that a place stands for, by their names."""

    signatures: Mapping[str, Signature]
    copies: Mapping[str, Copy] = {}
    """A file that is not at its name on this machine is here."""


@dataclass(eq=False)
class File:
    """This is one version of a file, read in one way. No other ever has its number."""

    path: str
    signature: Signature
    fetched: Copy | None = None
    """Where its bytes are, if `path` is only its name."""
    form: Any = None
    """Its format found this in it: a layout, a schema or some keys."""
    number: int = field(default_factory=itertools.count().__next__)
    answers: list[tuple[Any, ...]] = field(default_factory=list)
    copy: Copy | None = None
    is_cut: bool = False
    ends_in_long_line: bool = False
    stand_in: Copy | None = None
    """It is read in the place of a text file that was mended, or whose last line is cut short."""
    longest_row: int = 0
    """Its length in bytes. It is measured only where DuckDB may not have room for it."""

    @property
    def location(self) -> str:
        copy = self.stand_in or self.fetched
        return copy.path if copy else self.path

    def anew(self) -> "File":
        """The result has a new number, and has answered no question."""
        return File(
            self.path,
            self.signature,
            self.fetched,
            self.form,
            is_cut=self.is_cut,
            stand_in=self.stand_in,
            longest_row=self.longest_row,
        )

    @cached_property
    def pattern(self) -> str:
        """It matches only this file, though DuckDB takes each name for a glob."""
        return literal(glob.escape(self.location))


def patterns(files: Iterable[File]) -> str:
    return f"[{', '.join(file.pattern for file in files)}]"


def number_of(files: Sequence[File], path: str = FILE) -> str:
    """The SQL turns a column of these files' paths into their numbers."""
    if len(files) == 1:
        return str(files[0].number)
    return f"{[file.number for file in files]}[list_position({literals(f.location for f in files)}, {path})]"


def batches(files: Sequence[File]) -> Iterator[Sequence[File]]:
    """DuckDB holds something of each file until the statement ends."""
    return (files[at : at + _FILES_PER_STATEMENT] for at in range(0, len(files), _FILES_PER_STATEMENT))


class UnaskedError(Exception):
    """The files that are not being read have no answer to a question."""


class Survey:
    """A survey puts questions to the `fresh` files, and adds what the others answered `before`."""

    rows: Callable[[Sequence[File]], str]
    """It gives some files' rows as they are written, with the column `FILE`."""

    def __init__(
        self,
        fetch: Fetch,
        files: list[File],
        fresh: list[File],
        before: "Survey | None",
    ) -> None:
        self.fetch, self._files, self._fresh = fetch, files, fresh
        self._asked: set[str] = set()
        self._results: dict[str, list[Any]] = {}
        self._asked_before: set[str] = before._asked if before else set()
        self._results_before: dict[str, list[Any]] = before._results if before else {}

    def recall(self, sql: str) -> list[Any]:
        """The statement must hold its files' numbers. It is not run if the last survey ran it."""
        self._results[sql] = self._results_before.get(sql) or self.fetch(sql)
        return self._results[sql]

    def head(self, width: int) -> str:
        """Return SQL for the first rows, of which `width` columns will be looked at."""
        rows = min(max(_HEAD_VALUES // width, _FEWEST_HEAD_ROWS), _MOST_HEAD_ROWS)
        sizes = itertools.accumulate((file.signature[0] for file in self._files), initial=0)
        first = [file for file, size in zip(self._files, sizes, strict=False) if size < _HEAD_BYTES]
        return f"(FROM {self.rows(next(batches(first)))} LIMIT {rows})"

    def can_answer(self, question: str) -> bool:
        return len(self._fresh) == len(self._files) or question in self._asked_before

    def ask(self, questions: dict[str, str], select: Callable[[str], str]) -> dict[str, Counter[str]]:
        """Each column's question gets a count of its answers in all the files.

        From a relation, `select` gives a file's number, a column's name, an answer, its count and any
        more. Files that agree in all of that are taken to repeat the same values, and count once.
        """
        if not questions:
            return {}
        if not all(map(self.can_answer, questions.values())):
            raise UnaskedError
        self._asked.update(questions.values())
        shared: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        for batch in batches(self._fresh):
            numbered = {file.number: file for file in batch}
            for number, name, *answer in self.fetch(select(self.rows(batch))):
                entry = questions[name], *answer
                numbered[number].answers.append(shared.setdefault(entry, entry))
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for question, answer, count, *_ in set().union(*(file.answers for file in self._files)):
            totals[question][answer] += count
        return {name: totals[question] for name, question in questions.items()}
