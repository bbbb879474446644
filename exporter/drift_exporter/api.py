"""What Python code can call. Every command imports this module, so it loads the rest only when called."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from drift_exporter.monitor.alerts import Status
    from drift_exporter.monitor.report import Report


class ArrowTable(Protocol):
    """A table of Arrow's or Polars's, or any other that has Arrow's interface for streams."""

    def __arrow_c_stream__(self, requested_schema: Any = None, /) -> object: ...


class DataFrame(Protocol):
    """A frame of pandas's, or a lazy one of Polars's."""

    @property
    def columns(self) -> object: ...


Rows = str | PathLike[str] | ArrowTable | DataFrame
ColumnName = str | int
ColumnNames = ColumnName | Iterable[ColumnName]


class Comparison:
    """What `compare` found. Print it for the command's text; a notebook draws it as a page."""

    def __init__(self, report: "Report") -> None:
        self._report = report

    @property
    def status(self) -> "Status":
        """One of `ok`, `info`, `investigate` and `blind`. A gate should fail on the last two."""
        return self._report.status

    @property
    def headline(self) -> str:
        """What matters most, in a sentence or two."""
        return self._report.headline

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints as JSON, in plain values."""
        import json

        from drift_exporter.tools.report.data import as_json

        document: dict[str, Any] = json.loads(as_json(self._report))
        return document

    def to_html(self) -> str:
        """Return the command's self-contained page."""
        from drift_exporter.report.html import as_html

        return as_html([self._report])

    def __str__(self) -> str:
        from drift_exporter.tools.report.text import as_text

        return as_text([self._report]).removesuffix("\n")

    def __repr__(self) -> str:
        return f"Comparison(status={self.status!r}, headline={self.headline!r})"

    def _repr_html_(self) -> str:
        from drift_exporter.report.html import as_frame

        return as_frame(self._report)


def compare(
    reference: Rows,
    current: Rows,
    *,
    target: ColumnName | None = None,
    prediction: ColumnName | None = None,
    numeric: ColumnNames | None = None,
    categorical: ColumnNames | None = None,
    text: ColumnNames | None = None,
    ignore: ColumnNames | None = None,
    decimal: Literal[".", ","] | None = None,
    date_format: str | None = None,
) -> Comparison:
    """Measure the drift between two sets of rows, and the quality of their predictions.

    Args:
        reference: A pandas, Polars or Arrow table, or the path of CSV, Parquet or JSON Lines files.
        current: The rows to hold against it, in any of those forms.
        target: The column of right answers, for target and concept drift.
        prediction: The column of the model's answers, to compare quality. It needs `target`.
        numeric: Columns to compare as numbers.
        categorical: Columns to compare as categories.
        text: Columns to compare by their length and words.
        ignore: Columns to leave out.
        decimal: A text file's decimal mark, where 1,234 could be read either way.
        date_format: Such as `%d/%m/%Y`, where a text file's dates could be read either way.

    Raises:
        InputError: An argument is wrong, or its rows cannot be read.
        DriftError: Something else failed, as when the disk is full.
    """
    from drift_exporter.tools.compare.in_process import compare_rows
    from drift_exporter.tools.compare.request import Options

    options = Options(
        target=None if target is None else str(target),
        prediction=None if prediction is None else str(prediction),
        numeric=_names(numeric),
        categorical=_names(categorical),
        text=_names(text),
        ignore=_names(ignore),
        decimal=decimal,
        date_format=date_format,
    )
    return Comparison(compare_rows(reference, current, options))


def _names(given: ColumnNames | None) -> list[str]:
    if given is None:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [str(given)]
    return [str(name) for name in given]
