"""Each kind of measure says how a newer version differs from an older one, and how much that matters."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from drift_exporter.config.values import SECONDS_IN
from drift_exporter.monitor.plan import Group
from drift_exporter.monitor.wording import formats
from drift_exporter.signals.columns.watched import Watched, watched_columns
from drift_exporter.signals.ratings import moments_in, oriented
from drift_exporter.signals.service import FAILED
from drift_exporter.signals.shares import Shares
from drift_exporter.signals.versions.pairs import FEWEST_ROWS, VersionPair
from drift_exporter.sources.dimensions import Numbers, filled_cells
from drift_exporter.stats.counts import Counts, Floats, ratio
from drift_exporter.stats.divergences import psi
from drift_exporter.stats.effective_size import effective_rows
from drift_exporter.stats.fisher import p_higher
from drift_exporter.stats.homogeneity import chi_square
from drift_exporter.stats.means import p_lower
from drift_exporter.stats.numeric import mean, quantile
from drift_exporter.stats.numeric_bins import NumericBins

# Failed requests matter from this rise, if they have also doubled.
_LEAST_ERRORS = 0.01


class Difference(NamedTuple):
    """Its arrays are [window]."""

    kind: str
    name: str
    older: Floats
    newer: Floats
    p_value: Floats
    size: Floats
    """It matters from 1."""
    spell: Callable[[float], str]
    of: Callable[[int], str] = lambda _: ""
    """This says what the two values are, in one window."""
    is_of_blanks: bool = False
    """Its values are the shares of rows that lack the measure, as requests that time out may."""


def differences(pair: VersionPair, older: int) -> list[Difference]:
    """`older` is that version's place in the pair. P-values allow for the others of their kind."""
    old, new = pair.predictions[older], pair.predictions[1 - older]
    kinds = _shares(pair, old, new), _outputs(pair, old, new), _service(pair, old, new), _ratings(pair, older)
    every = [*map(list, kinds), list(_blanks(pair, old, new))]
    return [one._replace(p_value=one.p_value * len(found)) for found in every for one in found]


def _blanks(pair: VersionPair, old: dict[str, Counts], new: dict[str, Counts]) -> Iterator[Difference]:
    """A categorical output has a bin for them among its others."""
    plan = pair.frame.plan
    numbers = (
        one for one in watched_columns(plan) if one.role == "output" and isinstance(one.bins, NumericBins)
    )
    for kind, name, key, lacking in (
        *(("share", name, Shares.key(name), "missing") for name in plan.settings.shares),
        *(("output", one.name, one.key, "empty" if one.is_text else "missing") for one in numbers),
        *(
            ("service", name, key, "missing")
            for name, key in (("outcome", "error"), ("latency", "latency"))
            if key in old
        ),
    ):
        dimension = plan.layouts[Group.VERSIONS].named[key]
        is_blank = (np.arange(dimension.size) >= filled_cells(dimension)).astype(np.int64)
        before, now = (side[key].merged(is_blank) for side in (old, new))
        was, is_now = before.shares[:, 1], now.shares[:, 1]
        if now.rows[:, 1].any() or before.rows[:, 1].any():
            test = p_higher(before, now), (is_now - was) / plan.thresholds.bad_values
            yield Difference(
                kind, name, was, is_now, *test, formats.brief_percent, partial(_always, lacking), True
            )


def _always(words: str, _: int) -> str:
    return words


def _shares(pair: VersionPair, old: dict[str, Counts], new: dict[str, Counts]) -> Iterator[Difference]:
    plan = pair.frame.plan
    for name, share in plan.settings.shares.items():
        before, now = (side[Shares.key(name)][:, :2] for side in (old, new))
        values, p_value = (
            (before.shares[:, 1], now.shares[:, 1]),
            np.minimum(p_higher(before, now), p_higher(now, before)),
        )
        least = plan.settings.thresholds.overridden_by(share.thresholds).share_shift
        yield Difference(
            "share", name, *values, p_value, abs(values[1] - values[0]) / least, formats.brief_percent
        )


def _outputs(pair: VersionPair, old: dict[str, Counts], new: dict[str, Counts]) -> Iterator[Difference]:
    for one in watched_columns(pair.frame.plan):
        if one.role == "output" and one.bins:
            yield _output(one, old[one.key], new[one.key])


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
        means, what = (mean(side[:, :-2]) for side in (old, new)), "mean length" if column.is_text else "mean"
        return Difference(
            "output", column.name, next(means), next(means), *test, formats.figure, lambda _: what
        )
    moved, names = np.nan_to_num(now.shares - before.shares).argmax(axis=-1), column.bin_names
    was, is_now = (side.shares[np.arange(len(moved)), moved] for side in (before, now))
    return Difference(
        "category", column.name, was, is_now, *test, formats.brief_percent, lambda at: names[moved[at]]
    )


def _service(pair: VersionPair, old: dict[str, Counts], new: dict[str, Counts]) -> Iterator[Difference]:
    plan = pair.frame.plan
    if plan.settings.service.error:
        before = old["error"].merged(FAILED)
        now = new["error"].merged(FAILED)
        was, is_now = before.shares[:, 1], now.shares[:, 1]
        size = (is_now - was) / np.clip(was, _LEAST_ERRORS, plan.thresholds.share_shift)
        yield Difference("service", "errors", was, is_now, p_higher(before, now), size, formats.brief_percent)
    if latency := plan.settings.service.latency:
        dimension, unit = plan.layouts[Group.VERSIONS].named["latency"], SECONDS_IN[latency.unit]
        assert isinstance(dimension, Numbers)
        sides = old["latency"][:, :-2], new["latency"][:, :-2]
        for percentile in (50, 95):
            was, is_now = (quantile(side, dimension.edges, percentile / 100) * unit for side in sides)
            is_slow = sides[0].shares.cumsum(axis=-1) - sides[0].shares >= percentile / 100
            slow = (
                Counts(np.stack([side.sums * ~is_slow, side.sums * is_slow], axis=-1).sum(axis=-2))
                for side in sides
            )
            size = (ratio(is_now, was) - 1) / (plan.thresholds.latency_factor - 1)
            yield Difference(
                "service", f"p{percentile} latency", was, is_now, p_higher(*slow), size, formats.roughly
            )


def _ratings(pair: VersionPair, older: int) -> Iterator[Difference]:
    """A canary's ratings are few, so the slow window speaks where it is the surer."""
    plan = pair.frame.plan
    for name in plan.settings.ratings:
        found = []
        for sides in (pair.ratings(name, "main"), pair.ratings(name, "slow")):
            old, new = (moments_in(plan, name, sides[place]) for place in (older, 1 - older))
            before, now = (oriented(plan.settings, name, side) for side in (old, new))
            p_value = np.where(np.minimum(old.rows, new.rows) >= FEWEST_ROWS, p_lower(before, now), 1)
            size = (
                (before.mean - now.mean)
                / (np.fmax(old.deviation, new.deviation) + 1e-200)
                / plan.thresholds.rating_drop
            )
            found.append(np.array([old.mean, new.mean, p_value, size]))
        older_mean, newer_mean, p_value, size = np.where(found[0][2] < found[1][2], *found)
        yield Difference(
            "rating", name, older_mean, newer_mean, p_value, size, formats.amount, lambda _: "mean"
        )
