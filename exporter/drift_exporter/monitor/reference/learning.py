"""A reference is learned from a period of the predictions, a training set, or both."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_instant
from drift_exporter.monitor.plan import Counted, Layout, Need, Plan, needs_of
from drift_exporter.monitor.reference.content import Binning, Reference
from drift_exporter.monitor.reference.seasons import seasons_of
from drift_exporter.monitor.windows import ONE_WINDOW, Windows, sum_over
from drift_exporter.sources.dimensions import (
    Buckets,
    Categories,
    Condition,
    Dimension,
    Everything,
    Field,
    Length,
    Numbers,
    Pair,
    Quantity,
)
from drift_exporter.sources.requests import Rows, Schema, Source, Steps
from drift_exporter.sources.spelling import respelled
from drift_exporter.sources.tallies import EMPTY, compact
from drift_exporter.stats.categorical_bins import MOST_KNOWN
from drift_exporter.stats.counts import Counts, Floats
from drift_exporter.streams import PREDICTIONS, Stream

SAMPLE_ROWS = 100_000
TRAINING = Rows("training")
_NUMBERS_AT_ONCE = 14


@dataclass
class Learning:
    """Signals read the reference's rows through this."""

    settings: MonitorSettings
    source: Source
    now: int
    totals: dict[Rows, int]
    """It has the number of rows in the training set and in the period, as far as there are such."""
    places: dict[Field, Rows]
    """Each input and output is learned from these rows. One that is not here gets empty bins."""
    period: Rows | None
    reviewed: Rows | None
    binning: Binning = field(default_factory=Binning)
    _classes: dict[Pair, list[Counter[str]]] = field(default_factory=dict)

    def by_place(self, fields: Sequence[Field]) -> Iterator[tuple[Rows | None, list[Field]]]:
        """Yield each set of rows with the fields that are learned from it, and last those that have none."""
        for rows in [*self.totals, None]:
            yield rows, [column for column in fields if self.places.get(column) == rows]

    def numbers(self, rows: Rows | None, quantities: Sequence[Quantity]) -> Iterator[Floats]:
        """This yields a bounded sample of each quantity, and holds only a few at a time."""
        for first in range(0, len(quantities), _NUMBERS_AT_ONCE):
            some = quantities[first : first + _NUMBERS_AT_ONCE]
            yield from (
                self.source.sample_numbers(rows, some, SAMPLE_ROWS, self.totals.get(rows))
                if rows
                else [np.zeros(0)] * len(some)
            )

    def values(self, rows: Rows | None, fields: Sequence[Field]) -> list[Counter[str]]:
        return self.source.count_values(rows, fields, MOST_KNOWN + 1) if rows else [Counter() for _ in fields]

    def classes(self, pair: Pair) -> list[Counter[str]]:
        """Count the reviews' actual values, then their predicted ones."""
        pair = Pair(pair.predicted.stored, pair.actual.stored)
        if pair not in self._classes:
            self._classes[pair] = self.classes_in(self.reviewed, pair)
        return self._classes[pair]

    def classes_in(self, rows: Rows | None, pair: Pair) -> list[Counter[str]]:
        """The model's spelling of a class leads, since late reviews may already have another."""
        actual, predicted = self.values(rows, [pair.actual, pair.predicted])
        return [respelled(actual, predicted), predicted]

    def count(self, rows: Rows | None, layout: Layout, stream: Stream = PREDICTIONS) -> dict[str, Counts]:
        tally = (
            compact(self.source.of_feedback(stream.source_name).count(rows, layout.dimensions))
            if rows and layout.size
            else EMPTY
        )
        return layout.split(sum_over(ONE_WINDOW, tally, layout.size))


class Learner(Counted):
    """The part of a signal that learns from the reference."""

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterable[tuple[str, object]]:
        """Yield the settings that must stay the same for a profile to fit a config."""
        return ()

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        """Fill in `learning.binning`, before anything is counted."""

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        """Add to the reference whatever the counts of its dimensions do not hold."""


def learners(signals: Iterable[type[Counted]]) -> list[type[Learner]]:
    return [signal for signal in signals if issubclass(signal, Learner)]


def count_rows(source: Source, rows: Rows) -> int:
    return int(source.count(rows, [Everything()]).sums[0].sum())


def inspect_training_set(source: Source, needs: Sequence[Need]) -> Schema:
    return source.inspect([(need.field, need.use) for need in needs if need.role != "other"], training=True)


def learn_reference(
    settings: MonitorSettings,
    signals: Sequence[type[Counted]],
    source: Source,
    now: int,
    lacking: Collection[Field] = (),
    *,
    training_has_labels: bool = False,
) -> Reference:
    """This reads the reference as it stood at `now`. `lacking` is what the training set does not hold."""
    chosen, needs = settings.reference, needs_of(settings, signals)
    training = TRAINING if chosen.places else None
    period = _period(chosen.period, now) if chosen.period else None
    inputs, places = {need.field for need in needs if need.role == "input"}, {}
    for one in (need.field for need in needs if need.role != "other"):
        if training and one not in lacking and (one in inputs or not period):
            places[one] = training
        elif period and not (training and one in inputs):
            places[one] = period
    if period:
        of_the_model = {need.field for need in needs if need.role != "other"}
        places |= {need.field: period for need in needs if need.field not in of_the_model}
    reviewed = replace(period, kind="reviewed") if period else training if training_has_labels else None
    for rows in filter(None, (training, period)):
        source.will_reread(rows)
    if period:
        for stream in settings.feedback:
            source.of_feedback(stream.source_name).will_reread(replace(period, kind="reviewed"))
    totals = {rows: count_rows(source, rows) for rows in (training, period) if rows}
    learning = Learning(settings, source, now, totals, places, period, reviewed)
    learning.binning.in_digits = source.categories_in_digits(training=training_has_labels)

    plan = Plan("", settings, signals, learning.binning)
    for signal in learners(signals):
        signal.learn_bins(learning)
    predictions = _count_predictions(learning, plan)
    reference = Reference(
        learning.binning,
        " and ".join(_describe(settings, rows) for rows in totals),
        next(iter(totals.values())),
        predictions,
        _count_feedback(learning, plan),
        empty_part=next(_empty_parts(learning, predictions["rows"]), ""),
    )
    for signal in learners(signals):
        signal.learn(learning, plan, reference)
    return reference


def _count_feedback(learning: Learning, plan: Plan) -> dict[str, Counts]:
    found: dict[str, Counts] = {}
    for stream in plan.feedback:
        counts = learning.count(learning.reviewed, plan.layouts[stream.detail], stream)
        found |= {stream.prefix + key: cells for key, cells in counts.items()}
    return found


def _period(period: tuple[int, int], now: int) -> Rows:
    return Rows("predictions", period[0], max(period[0], min(period[1], now)), now)


def _describe(settings: MonitorSettings, rows: Rows) -> str:
    chosen = settings.reference
    if rows != TRAINING:
        return f"{format_instant(rows.start)} to {format_instant(rows.end)}"
    return f"file {chosen.file.name}" if chosen.file else f"table {chosen.table}" if chosen.table else "query"


def _empty_parts(learning: Learning, by_season: Counts) -> Iterator[str]:
    settings, now = learning.settings, learning.now
    for rows in (rows for rows, total in learning.totals.items() if not total):
        if rows == TRAINING:
            yield f"the reference is empty: its {_describe(settings, rows)} has no rows"
        elif rows.start >= now:
            yield f"the reference is empty: it starts at {format_instant(rows.start)}, which is yet to come"
        else:
            newest = learning.source.newest("predictions", now)
            hint = (
                "there are none at all" if newest is None else f"the newest is from {format_instant(newest)}"
            )
            yield (
                f"the reference is empty: no prediction is dated {_describe(settings, rows)}; {hint}. "
                "Move it to a period that has rows, then run freeze so that retention cannot empty it"
            )
    for index, (name, season) in enumerate(settings.seasons.items(), 1):
        if not by_season.rows[index].any():
            shared = "the reference period; give it a reference of its own"
            yield f"season {name} has no rows in {'its reference' if season.reference else shared}"


def _place_of(dimension: Dimension, learning: Learning) -> Rows | None:
    match dimension:
        case Numbers((Field() as one) | Length(one)) | Categories(one) | Buckets(one) | Condition(one):
            return learning.places.get(one)
    return learning.period


def _count_predictions(learning: Learning, plan: Plan) -> dict[str, Counts]:
    whole = plan.layouts[PREDICTIONS.detail]
    counts = learning.count(None, whole)
    for rows in learning.totals:
        named = {key: one for key, one in whole.named.items() if _place_of(one, learning) == rows}
        layout = Layout({"rows": Everything()} | named)
        seasonal = rows == learning.period and plan.settings.seasons
        counts |= _count_seasons(learning, rows, layout) if seasonal else learning.count(rows, layout)
    return counts


def _count_seasons(learning: Learning, period: Rows, layout: Layout) -> dict[str, Counts]:
    settings, source = learning.settings, learning.source
    tally = source.count(period, layout.dimensions, Steps(settings.step_seconds))
    steps, entry_step = np.unique(tally.key, return_inverse=True)
    keys = seasons_of(steps, settings)[entry_step]
    every = Windows.each_of(np.arange(len(settings.seasons) + 1))
    sums = sum_over(every, compact(replace(tally, key=keys, origin=keys)), layout.size).sums
    if not sums[0, 0].any():  # The seasons cover the whole period.
        sums[:, 0] = sums.sum(axis=1)
    for index, season in enumerate(settings.seasons.values(), 1):
        if season.reference:
            own = source.count(
                _period((season.reference.start, season.reference.end), period.as_of), layout.dimensions
            )
            sums[:, index] = sum_over(ONE_WINDOW, compact(own), layout.size).sums[:, 0]
    return layout.split(Counts(sums))
