"""While two versions serve at once, the newer is held against the older."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.versions.differences import Difference, compared_outputs, differences
from drift_exporter.addons.versions.pairs import ESTABLISHED, VersionPair, serving_pairs
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.conditions import is_heard
from drift_exporter.monitor.findings import Finding, Mutable
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.windows import VALUES_PER_KEY, Grouped
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.sources.dimensions import Dimension, Numbers
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Counts, Flags
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW
from drift_exporter.streams import BY_VERSION, Group

_MOST_LISTED = 6
# A canary's few rows make its p-values swing, so a finding that stands goes on under a laxer one.
_LAXER = 5
# It also goes on while this much of the least change that matters remains.
_LASTING_SIZE = 0.5
_DECIDE = (
    "Ask the release's owner whether this was meant. If not, stop the rollout and send its traffic back "
    "to the older version."
)


class Comparison(NamedTuple):
    """A pair's differences, with one of its versions taken as the newer."""

    newer: str
    older: str
    pair: VersionPair
    newer_place: int
    differences: list[Difference]
    begins: Flags
    lasts: Flags
    """Both flags are [difference, window], and hold only where `newer` is indeed the newer."""

    def rows(self, at: int) -> tuple[float, float]:
        """Return the newer version's rows in a window, and the older one's."""
        rows = [side["rows"].rows[at, 0] for side in self.pair.predictions]
        return rows[self.newer_place], rows[1 - self.newer_place]


def has_measures(settings: MonitorSettings) -> bool:
    return bool(settings.outputs or settings.shares or settings.watches_more_than_drift)


class Versions(Signal):
    """The signal that compares each pair of versions over the hours in which both served."""

    metrics = {
        "drift_version_value": Metric(
            "A version's value over the hours in which another served beside it",
            ("version", "beside", "kind", "name"),
        )
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return has_measures(settings)

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        """Yield the outputs. Indicators are counted by version already, since that is a slice."""
        if not plan.version:
            return
        for column in compared_outputs(plan):
            coarse = column.dimension(coarse=True)
            if isinstance(coarse, Numbers):
                coarse = replace(coarse, summed=True)
            yield BY_VERSION, column.key, coarse

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        """Note the versions that served as the reference began. They are a standing split, and no release."""
        period = learning.period
        if not (period and plan.version):
            return
        first_window = replace(period, end=min(period.end, period.start + plan.settings.window))
        (counted,) = learning.source.count_values(first_window, [plan.version], VALUES_PER_KEY)
        names = tuple(sorted(name for name, rows in counted.items() if rows >= FEWEST_ROWS_NAMED))
        counts = Counts.of(np.reshape([counted[name] for name in names], (1, -1, 1)))
        reference.slices[ESTABLISHED] = Grouped(names, counts)

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        """Each pair both ways round, since it takes a longer look to say which version is the newer."""
        if not self.plan.version:
            return []
        return [self._compare(pair, older) for pair in serving_pairs(self.frame) for older in (0, 1)]

    def _compare(self, pair: VersionPair, older: int) -> Comparison:
        newer = 1 - older
        names = self.plan.names(self.plan.slices["version"], pair.versions)
        found = differences(pair, older)
        shape = (-1, len(pair.is_judged))
        p_value = np.reshape([difference.p_value for difference in found], shape)
        size = np.reshape([difference.size for difference in found], shape)
        alpha = self.thresholds.p_value
        lasts = pair.is_judged & (p_value < _LAXER * alpha) & (size >= _LASTING_SIZE)
        if lasts.any():
            lasts &= pair.second_is_newer == (newer == 1)
        begins = lasts & (p_value < alpha / LOOKS_PER_WINDOW) & (size >= 1)
        return Comparison(names[newer], names[older], pair, newer, found, begins, lasts)

    def findings(self) -> Iterator[Finding]:
        for comparison in self._comparisons:
            for place in np.flatnonzero(comparison.lasts.any(axis=-1)):
                difference = comparison.differences[place]
                yield Finding(
                    "VersionDiffers",
                    comparison.newer,
                    comparison.begins[place],
                    Versions._differs,
                    lasts=comparison.lasts[place],
                    muted_with=_muted_with(difference),
                    topic=difference.topic,
                    is_transient=True,
                )

    def _heard(self, comparison: Comparison, at: int) -> Comparison:
        """Return the comparison with no difference counting that is muted in this window."""
        is_open = [
            [is_heard(self.frame, *_muted_with(difference))[at]] for difference in comparison.differences
        ]
        flags = np.reshape(is_open, (-1, 1)).astype(bool)
        return comparison._replace(begins=comparison.begins & flags, lasts=comparison.lasts & flags)

    def _differs(self, version: str, at: int) -> Words:
        heard = (
            self._heard(comparison, at) for comparison in self._comparisons if comparison.newer == version
        )
        lasting = [comparison for comparison in heard if comparison.lasts[:, at].any()]
        if not lasting:
            summary = f"version {quoted(version)} differed from an older one"
            return Words(summary, EASING, action=_DECIDE, quality="")
        clearest = max(lasting, key=lambda comparison: comparison.begins[:, at].sum())
        begins = clearest.begins[:, at]
        shown = np.flatnonzero(begins if begins.any() else clearest.lasts[:, at])
        newer_rows, older_rows = clearest.rows(at)
        return Words(
            f"version {quoted(version)} differs from {quoted(clearest.older)}",
            [_sentence(clearest.differences[place], at) for place in shown[:_MOST_LISTED]],
            f"beyond chance on {newer_rows:.0f} rows against {older_rows:.0f}{self.frame.has_lasted}",
            _DECIDE,
            quality="",
            lead="In the newer version",
            against="the older over the same hours",
            shown={"slice": "version"},
        )

    def series(self) -> Iterator[Series]:
        for comparison in self._comparisons:
            for difference in comparison.differences:
                if difference.kind == "category" or difference.is_of_blanks:
                    continue  # Which of those there are may change.
                labels = comparison.newer, comparison.older, difference.kind, difference.name
                values = np.where(comparison.pair.is_judged, difference.newer, np.nan)
                yield Series("drift_version_value", labels, values)

    def report(self, report: Report, at: int) -> None:
        """Add each pair the way round in which it differs, or else with the version of fewer rows first."""

        def precedence(comparison: Comparison) -> tuple[bool, float]:
            newer_rows, _ = comparison.rows(at)
            return bool(comparison.lasts[:, at].any()), -newer_rows

        heard = [self._heard(comparison, at) for comparison in self._comparisons]
        for both_ways in zip(heard[::2], heard[1::2], strict=True):
            shown = max(both_ways, key=precedence)
            if shown.pair.is_judged[at]:
                _add_rows(report, shown, at)


def _add_rows(report: Report, comparison: Comparison, at: int) -> None:
    for difference, differs in zip(comparison.differences, comparison.begins[:, at], strict=True):
        newer = formats.value_at(difference.newer, at)
        older = formats.value_at(difference.older, at)
        what = difference.of(at)
        measure = f"{difference.name}: {formats.isolated(what)}" if what else difference.name
        row: Row = {
            "Version": comparison.newer,
            "Beside": comparison.older,
            "Measure": measure,
            "#Its value": formats.UNDEFINED if newer is None else difference.spell(newer),
            "#The other's": formats.UNDEFINED if older is None else difference.spell(older),
            "Verdict": Cell("differs", "investigate") if differs else "",
        }
        record = {
            "version": comparison.newer,
            "beside": comparison.older,
            "measure": measure,
            "value": newer,
            "other_value": older,
            "differs": bool(differs),
        }
        report.add("versions", record, "Versions over the same hours", row)


def _sentence(difference: Difference, at: int) -> str:
    name = difference.name if difference.kind in ("service", "quality") else quoted(difference.name)
    what = difference.of(at)
    if difference.kind == "category":
        what = f"{quoted(what)} is"
    newer, older = (
        formats.UNDEFINED if np.isnan(side[at]) else difference.spell(side[at])
        for side in (difference.newer, difference.older)
    )
    lead = f"{name}: {what}" if what else f"{name}:"
    return f"{lead} {newer} against {older}"


def _muted_with(difference: Difference) -> tuple[Mutable, ...]:
    return (difference.mute,) if difference.mute else ()


SIGNALS = (Versions,)
