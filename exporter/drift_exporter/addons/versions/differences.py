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
# A change is divided by the least that matters, which may be 0.
_NEARLY_ZERO = 1e-200


class Difference(NamedTuple):
    """One measure in two versions. Its arrays are [window]."""

    kind: str
    name: str
    older: Floats
    newer: Floats
    p_value: Floats
    size: Floats
    """The change, as a multiple of the least that matters."""
    spell: Callable[[float], str]
    of: Callable[[int], str] = lambda _: ""
    """What the two values are, in a given window."""
    mute: Mutable | None = None
    topic: str = ""
    is_of_blanks: bool = False
    """Its values are the shares of rows that lack the measure, as requests that time out may."""


def compared_outputs(plan: Plan) -> list[Watched]:
    return [column for column in watched_columns(plan) if column.role == "output" and column.bins]


def differences(pair: VersionPair, older: int) -> list[Difference]:
    """Compare the versions, given the place of the older. P-values allow for the others of their kind."""
    frame = pair.frame
    old = pair.predictions[older]
    new = pair.predictions[1 - older]
    by_kind = defaultdict(list)
    for measure in frame[Slices].measures:
        difference = _of_an_indicator(pair, measure, older)
        # An output's own comparison shows its mean already.
        is_mean_of_an_output = difference.kind == "mean" and difference.name in frame.plan.settings.outputs
        if not is_mean_of_an_output:
            by_kind[difference.kind].append(difference)
    by_kind["output"] = [
        _output(column, old[column.key], new[column.key]) for column in compared_outputs(frame.plan)
    ]
    if all(map(frame.timeline.has_own_reference, pair.versions)):
        # Each is meant to answer as its own reference does, and not as the other.
        for kind in _OF_THE_MODEL:
            by_kind.pop(kind, None)
    kinds = [*by_kind.values(), list(_blanks(frame.plan, old, new))]
    found = [
        difference._replace(p_value=difference.p_value * len(alike))
        for alike in kinds
        for difference in alike
    ]
    return sorted(
        found, key=lambda difference: (difference.is_of_blanks, difference.kind not in _OF_THE_MODEL)
    )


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
    return main._replace(
        older=np.where(main_is_surer, main.older, slow.older),
        newer=np.where(main_is_surer, main.newer, slow.newer),
        p_value=np.where(main_is_surer, main.p_value, slow.p_value),
        size=np.where(main_is_surer, main.size, slow.size),
    )


def _difference(measure: Measure, old: Mapping[str, Counts], new: Mapping[str, Counts]) -> Difference:
    indicator = measure.indicator
    versus = indicator.versus
    assert versus is not None
    old_sums, new_sums = ([flat(side[key]) for key in indicator.counted] for side in (old, new))
    before = measure.scale.estimate(old_sums)
    now = measure.scale.estimate(new_sums)
    contrast = measure.scale.contrast(old_sums, new_sums)
    if versus.either_way or not indicator.better:
        worse_by = abs(now.value - before.value)
        p_value = np.minimum(contrast.p_fell, contrast.p_rose)
    else:
        worse_by = indicator.better * (before.value - now.value)
        p_value = contrast.p_fell if indicator.better > 0 else contrast.p_rose
    is_a_mean = isinstance(measure.scale, MeanScale)
    return Difference(
        kind=versus.kind,
        name=versus.name,
        older=1 - before.value if versus.shows_the_rest else before.value,
        newer=1 - now.value if versus.shows_the_rest else now.value,
        p_value=np.where(np.minimum(before.rows, now.rows) >= FEWEST_ROWS, p_value, 1),
        size=worse_by / np.maximum(versus.least_change(before.value, contrast), _NEARLY_ZERO),
        spell=measure.scale.spell,
        of=lambda _: "mean" if is_a_mean else "",
        mute=versus.mute,
        topic=indicator.topic,
    )


def _output(column: Watched, old: Counts, new: Counts) -> Difference:
    before, now = (side.merged(column.coarse_groups) for side in (old, new))
    if isinstance(column.bins, NumericBins):
        # The last bin has the missing values, which are compared apart.
        p_value, size = _test_bins(column, before[:, :-1], now[:, :-1])
        what = f"mean {column.derived.noun}" if column.derived else "mean"
        return Difference(
            kind="output",
            name=column.name,
            older=mean(finite(old)),
            newer=mean(finite(new)),
            p_value=p_value,
            size=size,
            spell=formats.figure,
            of=lambda _: what,
            mute=column.mutable,
        )
    p_value, size = _test_bins(column, before, now)
    most_grown = np.nan_to_num(now.shares - before.shares).argmax(axis=-1)
    windows = np.arange(len(most_grown))
    names = column.bin_names
    return Difference(
        kind="category",
        name=column.name,
        older=before.shares[windows, most_grown],
        newer=now.shares[windows, most_grown],
        p_value=p_value,
        size=size,
        spell=formats.brief_percent,
        of=lambda at: names[most_grown[at]],
        mute=column.mutable,
    )


def _test_bins(column: Watched, before: Counts, now: Counts) -> tuple[Floats, Floats]:
    """Return a p-value and a size. The size is from PSI, less what chance adds to that in few rows."""
    freedom = (before.rows + now.rows > 0).sum(axis=-1) - 1
    by_chance = freedom * (ratio(1, effective_rows(before)) + ratio(1, effective_rows(now)))
    return chi_square(before, now).p_value, (psi(before, now) - by_chance) / column.stated.psi_large


def _blanks(plan: Plan, old: Mapping[str, Counts], new: Mapping[str, Counts]) -> Iterator[Difference]:
    """Compare the shares of rows that lack each measure. A categorical output has a bin for them instead."""
    places: dict[str, tuple[str, str, str, Mutable | None]] = {}
    for indicator in sliced_indicators(plan):
        versus = indicator.versus
        if versus and versus.blanks:
            key = next(iter(indicator.counted))
            if key in old:
                places[key] = versus.kind, versus.blanks, "missing", versus.mute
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
            older = before.shares[:, 1]
            newer = now.shares[:, 1]
            yield Difference(
                kind=kind,
                name=name,
                older=older,
                newer=newer,
                p_value=p_higher(before, now),
                size=(newer - older) / plan.thresholds.bad_values,
                spell=formats.brief_percent,
                of=partial(_always, blank),
                mute=mute,
                is_of_blanks=True,
            )


def _always(words: str, _: int) -> str:
    return words
