"""A sample of ids as CSV, and a sentence on how it was drawn."""

import csv
import io
import re

from drift_exporter.monitor.sampling import Sample
from drift_exporter.publish.report import words

_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def as_csv(sample: Sample, *, for_terminal: bool = False) -> str:
    """What a spreadsheet would run as a formula gets a leading apostrophe. A negative number does not."""
    return "".join(_line(row, for_terminal) for row in [sample.id_columns, *sample.ids])


def _line(row: tuple[str, ...], for_terminal: bool) -> str:
    written = io.StringIO()
    cells = [f"'{cell}" if _FORMULA.match(cell) else cell for cell in map(str, row)]
    # The writer quotes a carriage return only if its own line ending has one.
    csv.writer(written).writerow(map(words.printable, cells) if for_terminal else cells)
    return written.getvalue().removesuffix("\r\n") + "\n"


def explain_sample(sample: Sample) -> str:
    said = words.counted(len(sample.ids), "unreviewed prediction")
    if sample.bins:
        change = words.share_change(sample.reference_share, sample.current_share)
        said += f" where {sample.column} is {' or '.join(sample.bins)} ({change} of traffic)"
    said += "."
    if len(sample.ids) < sample.wanted:
        said += f" That is all that the window holds; {sample.wanted:,} were wanted."
    if not sample.drifted:
        said += f" There is no sure drift in {sample.column}."
    return words.printable(said)
