"""How a newer version differs from an older one in each indicator and output, and how much that matters."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.versions.pairs import FEWEST_ROWS, VersionPair
from drift_exporter.indicators.mean import MeanScale, finite
from drift_exporter.indicators.measure import Measure, flat
from drift_exporter.monitor.findings import Mutable
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.watched import Watched, watched_columns
from drift_exporter.signals.slices import Slices, sliced_indicators
from drift_exporter.sources.dimensions import filled_cells
from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.divergences import psi
from drift_exporter.stats.effective_size import effective_rows
from drift_exporter.stats.fisher import p_higher
from drift_exporter.stats.homogeneity import chi_square
from drift_exporter.stats.numeric import mean
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.streams import BY_VERSION

_OF_THE_MODEL = ("share", "output", "category")


class Difference(NamedTuple):
    """One measure in two versions. Its arrays are [window]."""

    kind: str
    name: str
    older: Floats
    newer: Floats
    p_value: Floats
    size: Floats
    """It matters from 1."""
    spell: Callable[[float], str]
    of: Callable[[int], str] = lambda _: ""
    """It says what the two values are, in one window."""
    mute: Mutable | None = None
    topic: str = ""
    is_of_blanks: bool = False
    """Its values are the shares of rows that lack the measure, as requests that time out may."""


def compared_outputs(plan: Plan) -> list[Watched]:
    return [column for column in watched_columns(plan) if column.role == "output" and column.bins]


def differences(pair: VersionPair, older: int) -> list[Difference]:
    """`older` is that version's place in the pair. P-values allow for the others of their kind."""
    frame = pair.frame
    old = pair.predictions[older]
    new = pair.predictions[1 - older]
    by_kind = defaultdict(list)
    for measure in frame[Slices].measures:
        difference = _of_an_indicator(pair, measure, older)
        # An output's own comparison shows its mean already.
        if not (difference.kind == "mean" and difference.name in frame.plan.settings.outputs):
            by_kind[difference.kind].append(difference)
    by_kind["output"] = [
        _output(column, old[column.key], new[column.key]) for column in compared_outputs(frame.plan)
    ]
    kinds = [*by_kind.values(), list(_blanks(frame.plan, old, new))]
    found = [each._replace(p_value=each.p_value * len(alike)) for alike in kinds for each in alike]
    return sorted(found, key=lambda each: (each.is_of_blanks, each.kind not in _OF_THE_MODEL))


def _of_an_indicator(pair: VersionPair, measure: Measure, older: int) -> Difference:
    stream = measure.indicator.stream
    if not stream.is_feedback:
        return _difference(measure, pair.predictions[older], pair.predictions[1 - older])
    # A canary's feedback is scarce, so the slow window speaks where it is the surer.
    main, slow = (
        _difference(measure, sides[older], sides[1 - older])
        for sides in (pair.feedback(stream, "main"), pair.feedback(stream, "slow"))
    )
    main_is_surer = main.p_value < slow.p_value
    numbers = ("older", "newer", "p_value", "size")
    return main._replace(
        **{key: np.where(main_is_surer, getattr(main, key), getattr(slow, key)) for key in numbers}
    )


def _difference(measure: Measure, old: Mapping[str, Counts], new: Mapping[str, Counts]) -> Difference:
    indicator = measure.indicator
    versus = indicator.versus
    assert versus is not None
    first, second = ([flat(side[key]) for key in indicator.counted] for side in (old, new))
    before = measure.scale.estimate(first)
    now = measure.scale.estimate(second)
    contrast = measure.scale.contrast(first, second)
    if versus.either_way or not indicator.better:
        worse_by = abs(now.value - before.value)
        p_value = np.minimum(contrast.p_fell, contrast.p_rose)
    else:
        worse_by = indicator.better * (before.value - now.value)
        p_value = contrast.p_fell if indicator.better > 0 else contrast.p_rose
    is_a_mean = isinstance(measure.scale, MeanScale)
    return Difference(
        versus.kind,
        versus.name,
        1 - before.value if versus.shows_the_rest else before.value,
        1 - now.value if versus.shows_the_rest else now.value,
        np.where(np.minimum(before.rows, now.rows) >= FEWEST_ROWS, p_value, 1),
        worse_by / np.maximum(versus.least_change(before.value, contrast), 1e-200),
        measure.scale.spell,
        lambda _: "mean" if is_a_mean else "",
        versus.mute,
        indicator.topic,
    )


def _output(column: Watched, old: Counts, new: Counts) -> Difference:
    """Its size is PSI, less what chance adds to that in few rows."""
    assert column.bins is not None
    before, now = (side.merged(column.coarse_groups) for side in (old, new))
    if isinstance(column.bins, NumericBins):
        before, now = before[:, :-1], now[:, :-1]
    freedom = (before.rows + now.rows > 0).sum(axis=-1) - 1
    by_chance = freedom * (ratio(1, effective_rows(before)) + ratio(1, effective_rows(now)))
    test = chi_square(before, now).p_value, (psi(before, now) - by_chance) / column.stated.psi_large
    if isinstance(column.bins, NumericBins):
        what = f"mean {column.derived.noun}" if column.derived else "mean"
        means = mean(finite(old)), mean(finite(new))
        return Difference(
            "output", column.name, *means, *test, formats.figure, lambda _: what, column.mutable
        )
    moved, names = np.nan_to_num(now.shares - before.shares).argmax(axis=-1), column.bin_names
    was, is_now = (side.shares[np.arange(len(moved)), moved] for side in (before, now))
    return Difference(
        "category",
        column.name,
        was,
        is_now,
        *test,
        formats.brief_percent,
        lambda at: names[moved[at]],
        column.mutable,
    )


def _blanks(plan: Plan, old: Mapping[str, Counts], new: Mapping[str, Counts]) -> Iterator[Difference]:
    """A categorical output has a bin for them among its others."""
    places: dict[str, tuple[str, str, str, Mutable | None]] = {}
    for indicator in sliced_indicators(plan):
        if indicator.versus and (key := next(iter(indicator.counted))) in old and indicator.versus.blanks:
            places[key] = indicator.versus.kind, indicator.versus.blanks, "missing", indicator.versus.mute
    for column in compared_outputs(plan):
        if isinstance(column.bins, NumericBins):
            blank = column.derived.blank if column.derived else "missing"
            places[column.key] = "output", column.name, blank, column.mutable
    for key, (kind, name, blank, mute) in places.items():
        dimension = plan.layouts[BY_VERSION].named[key]
        is_blank = np.arange(dimension.size) >= filled_cells(dimension)
        before = old[key].split(is_blank)
        now = new[key].split(is_blank)
        if now.rows[:, 1].any() or before.rows[:, 1].any():
            shares = before.shares[:, 1], now.shares[:, 1]
            test = p_higher(before, now), (shares[1] - shares[0]) / plan.thresholds.bad_values
            what = partial(_always, blank)
            yield Difference(kind, name, *shares, *test, formats.brief_percent, what, mute, is_of_blanks=True)


def _always(words: str, _: int) -> str:
    return words
