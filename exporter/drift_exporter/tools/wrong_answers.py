"""The wrong answers to read are those whose reviews a page or a warning rests on."""

from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from drift_exporter.config.values import format_instant
from drift_exporter.errors import InputError
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.monitor import Monitor
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.signal import Clock
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.watched import watched_columns
from drift_exporter.signals.indicators import Indicators
from drift_exporter.sources.dimensions import Residual
from drift_exporter.sources.requests import RowBatch, Rows
from drift_exporter.stats.counts import Flags
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.streams import LABELS

DEFAULT_SIZE = 100
Row = tuple[str, ...]


class _Review(NamedTuple):
    rank: tuple[float, ...]
    row: Row


class WrongAnswers(NamedTuple):
    rows: list[Row]
    """The first is the header."""
    explanation: str


def list_wrong_answers(monitor: Monitor, now: int, where: list[str], size: int | None) -> WrongAnswers:
    if not monitor.settings.labels:
        raise InputError("--wrong needs labels, which say what the right answers were")
    frame = Frame.at(monitor.timeline_at(now, since=now), np.array([now]))
    plan, most = frame.plan, size or DEFAULT_SIZE
    if not plan.compared:
        raise InputError("; ".join(monitor.problems))
    tests, met = [_test_for(plan, one) for one in where], set[str]()

    def read(batches: Iterable[RowBatch]) -> tuple[list[_Review], list[_Review]]:
        found: list[tuple[_Review, bool]] = []
        for batch in batches:
            passed = [test(batch) for test in tests]
            met.update(one for one, flags in zip(where, passed, strict=True) if flags.any())
            found += _wrong_in(plan, batch, passed)
        return [one for one, stands in found if stands], [one for one, stands in found if not stands]

    # A breach of the slow window alone may have few wrong answers in the main one.
    objectives = frame[Indicators].stated(Clock.LABELS)
    is_slow = any(objective.strongest_window(-1) == "slow" for objective in objectives)
    lengths: list[Length] = ["slow"] if is_slow else ["extended", "slow"]
    for length in lengths:
        start = int(frame.rolling.windows(LABELS, length).first[0]) * plan.step
        wrong: set[_Review] = set()
        # Corrections count up to the present, even where labels without a time hold the windows back.
        for given, corrected in monitor.source.read(Rows("reviews", start, now, now), read):
            wrong.update(given)
            wrong.difference_update(corrected)
        if wrong:
            break
    times = ["predicted_at", *["reviewed_at"] * (not plan.settings.labels_are_untimed)]
    answers = (title for name in plan.compared for title in (name, f"{name}_reviewed"))
    order = "The largest errors come first." if _is_regression(plan) else "The newest come first."
    said = formats.counted(len(wrong), "wrong answer") + f" where {' and '.join(where)}" * bool(where)
    said += f", among the reviews since {formats.moment(start)} UTC."
    if unmet := [one for one in where if one not in met]:
        said += f" No review at all has {' or '.join(unmet)}, so check its spelling."
    said += f" {order}" * (len(wrong) > 1) + f" {most:,} are listed; --size lists more." * (len(wrong) > most)
    header = (*plan.settings.predictions.id, *times, *answers)
    return WrongAnswers([header, *(one.row for one in nlargest(most, wrong))], formats.printable(said))


def _is_regression(plan: Plan) -> bool:
    return plan.agreement.pairs[0].within is not None


def _wrong_in(plan: Plan, batch: RowBatch, passed: list[Flags]) -> Iterator[tuple[_Review, bool]]:
    """Each comes with whether it stands. One that a correction replaces comes again, as not standing."""
    chosen = np.flatnonzero(np.all([batch.cell(plan.agreement) == 0, *passed], axis=0))
    predicted, reviewed, signs = (batch.floats(name)[chosen].tolist() for name in ("pt", "rt", "sgn"))
    ids = (batch.ids(name).mapped(_text, object) for name in plan.settings.predictions.id)
    answers = (
        batch.texts(side).mapped(_text, object) if pair.within is None else batch.numbers(side)
        for pair in plan.agreement.pairs
        for side in (pair.predicted, pair.actual)
    )
    times = [predicted] if plan.settings.labels_are_untimed else [predicted, reviewed]
    columns = [
        *(one[chosen].tolist() for one in ids),
        *([format_instant(time) for time in each] for each in times),
        *(list(map(_text, one[chosen].tolist())) for one in answers),
    ]
    errors = np.zeros(len(chosen))
    if _is_regression(plan):
        errors = np.nan_to_num(abs(batch.numbers(Residual(plan.agreement.pairs[0]))[chosen]))
    ranks = zip(errors.tolist(), predicted, reviewed, strict=True)
    for rank, row, sign in zip(ranks, zip(*columns, strict=True), signs, strict=True):
        yield _Review(rank, row), sign > 0


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value)


def _test_for(plan: Plan, where: str) -> Callable[[RowBatch], Flags]:
    """A value is given as messages name it, which for a number is its bin, or as the data spells it."""
    columns = {one.name: one for one in watched_columns(plan) if one.has_own_bins and one.role != "target"}
    answers = {
        title: side
        for name, pair in plan.compared.items()
        if pair.within is None
        for title, side in ((name, pair.predicted), (f"{name}_reviewed", pair.actual))
    }
    fields = {name: one.field for name, one in columns.items()} | answers | plan.slices
    known = [*dict.fromkeys([*plan.slices, *fields])]
    name = max((one for one in known if where.startswith(f"{one}=")), key=len, default=None)
    if name is None:
        choices = f"NAME is one of {', '.join(known)}" if known else "this monitor has no slice or column"
        raise InputError(f"--slice takes NAME=VALUE, where {choices}")
    value, column = where[len(name) + 1 :], columns.get(name)
    if column and column.bins and value in (names := column.bin_names):
        chosen = np.flatnonzero(column.coarse_groups == names.index(value))
        return lambda batch: np.isin(batch.cell(column.dimension(coarse=True)), chosen)
    if name not in plan.slices and column and column.bins and isinstance(column.bins, NumericBins):
        raise InputError(f"{name} is a number, so give one of its bins: {', '.join(column.bin_names)}")
    return lambda batch: batch.texts(fields[name]).mapped(
        lambda text: value in (text, *plan.names(fields[name], [text])), bool
    )
