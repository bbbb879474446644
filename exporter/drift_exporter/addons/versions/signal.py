"""While two versions serve at once, this signal holds the newer against the older."""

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
_DECIDE = (
    "Ask the release's owner whether this was meant. If not, stop the rollout and send its traffic back "
    "to the older version."
)


class Comparison(NamedTuple):
    newer: str
    older: str
    pair: VersionPair
    newer_place: int
    differences: list[Difference]
    begins: Flags
    lasts: Flags
    """These two are [difference, window], and hold only where `newer` is indeed the newer."""


def has_measures(settings: MonitorSettings) -> bool:
    return bool(settings.outputs or settings.shares or settings.watches_more_than_drift)


class Versions(Signal):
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
        """Indicators are counted by version already, since that is a slice."""
        for column in compared_outputs(plan) if plan.version else ():
            coarse = column.dimension(coarse=True)
            yield (
                BY_VERSION,
                column.key,
                replace(coarse, summed=True) if isinstance(coarse, Numbers) else coarse,
            )

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        """Versions that served together as the reference began are a standing split, and no release."""
        if learning.period and plan.version:
            first = replace(
                learning.period, end=min(learning.period.end, learning.period.start + plan.settings.window)
            )
            (counted,) = learning.source.count_values(first, [plan.version], VALUES_PER_KEY)
            names = tuple(sorted(name for name, rows in counted.items() if rows >= FEWEST_ROWS_NAMED))
            reference.slices[ESTABLISHED] = Grouped(
                names, Counts.of(np.reshape([counted[name] for name in names], (1, -1, 1)))
            )

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        """Each pair is compared both ways round, since it takes a longer look to say which is the newer."""
        found, alpha = [], self.thresholds.p_value
        for pair in serving_pairs(self.frame) if self.plan.version else ():
            names = self.plan.names(self.plan.slices["version"], pair.versions)
            for older in (0, 1):
                each = differences(pair, older)
                p_value, size = (
                    np.reshape([one[part] for one in each], (-1, len(pair.is_judged))) for part in (4, 5)
                )
                lasts = pair.is_judged & (p_value < _LAXER * alpha) & (size >= 0.5)
                if lasts.any():
                    lasts &= pair.second_is_newer == (older == 0)
                begins = lasts & (p_value < alpha / LOOKS_PER_WINDOW) & (size >= 1)
                found.append(Comparison(names[1 - older], names[older], pair, 1 - older, each, begins, lasts))
        return found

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
        is_open = [[is_heard(self.frame, *_muted_with(each))[at]] for each in comparison.differences]
        flags = np.reshape(is_open, (-1, 1)).astype(bool)
        return comparison._replace(begins=comparison.begins & flags, lasts=comparison.lasts & flags)

    def _differs(self, version: str, at: int) -> Words:
        heard = (
            self._heard(comparison, at) for comparison in self._comparisons if comparison.newer == version
        )
        own = (comparison for comparison in heard if comparison.lasts[:, at].any())
        if (found := max(own, key=lambda one: one.begins[:, at].sum(), default=None)) is None:
            return Words(
                f"version {quoted(version)} differed from an older one", EASING, action=_DECIDE, quality=""
            )
        shown = np.flatnonzero((found.begins if found.begins[:, at].any() else found.lasts)[:, at])
        rows = [side["rows"].rows[at, 0] for side in found.pair.predictions]
        return Words(
            f"version {quoted(version)} differs from {quoted(found.older)}",
            [_sentence(found.differences[place], at) for place in shown[:_MOST_LISTED]],
            f"beyond chance on {rows[found.newer_place]:.0f} rows against {rows[1 - found.newer_place]:.0f}"
            f"{self.frame.has_lasted}",
            _DECIDE,
            quality="",
            lead="In the newer version",
            against="the older over the same hours",
        )

    def series(self) -> Iterator[Series]:
        for one in self._comparisons:
            for each in one.differences:
                if each.kind != "category" and not each.is_of_blanks:  # Which of those there are may change.
                    values = np.where(one.pair.is_judged, each.newer, np.nan)
                    yield Series("drift_version_value", (one.newer, one.older, each.kind, each.name), values)

    def report(self, report: Report, at: int) -> None:
        """Where nothing differs, the version with fewer rows is shown first."""
        heard = [self._heard(comparison, at) for comparison in self._comparisons]
        for both in zip(heard[::2], heard[1::2], strict=True):
            rows = [side["rows"].rows[at, 0] for side in both[0].pair.predictions]
            one = max(both, key=lambda one: (one.lasts[:, at].any(), -rows[one.newer_place]))
            for each, differs in (
                zip(one.differences, one.begins[:, at], strict=True) if one.pair.is_judged[at] else ()
            ):
                newer, older = (formats.value_at(side, at) for side in (each.newer, each.older))
                measure = f"{each.name}: {formats.isolated(each.of(at))}" if each.of(at) else each.name
                row: Row = {
                    "Version": one.newer,
                    "Beside": one.older,
                    "Measure": measure,
                    "#Its value": formats.UNDEFINED if newer is None else each.spell(newer),
                    "#The other's": formats.UNDEFINED if older is None else each.spell(older),
                    "Verdict": Cell("differs", "investigate") if differs else "",
                }
                record: dict[str, object] = {"version": one.newer, "beside": one.older, "measure": measure}
                record |= {"value": newer, "other_value": older, "differs": bool(differs)}
                report.add("versions", record, "Versions over the same hours", row)


def _sentence(one: Difference, at: int) -> str:
    name = one.name if one.kind in ("service", "quality") else quoted(one.name)
    what = f"{quoted(one.of(at))} is" if one.kind == "category" else one.of(at)
    newer, older = (
        formats.UNDEFINED if np.isnan(side[at]) else one.spell(side[at]) for side in (one.newer, one.older)
    )
    return " ".join(filter(None, [f"{name}:", what, f"{newer} against {older}"]))


def _muted_with(difference: Difference) -> tuple[Mutable, ...]:
    return (difference.mute,) if difference.mute else ()


SIGNALS = (Versions,)
