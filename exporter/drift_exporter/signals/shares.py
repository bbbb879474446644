"""This signal watches shares of rows that meet a condition, such as those that need a person."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Declarer, Indicator, Promise, Versus, Wording, always
from drift_exporter.indicators.share import ShareScale
from drift_exporter.monitor.conditions import is_heard
from drift_exporter.monitor.findings import Finding, Mutable
from drift_exporter.monitor.plan import Need, Plan
from drift_exporter.monitor.reference.limits import in_force
from drift_exporter.monitor.report import Cell, Rate, Report, Row, Trend
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import Metric, Series, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.actions import LOOK_FOR_A_CHANGE
from drift_exporter.signals.indicators import Indicators
from drift_exporter.sources.dimensions import Condition, Field
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import PREDICTIONS

# However wild the reference was, a shift of this much matters.
_LARGEST_LEARNED_SHIFT = 0.3
_LARGEST_LEARNED_FACTOR = 10


def where_known(cells: Counts) -> str:
    """Say which rows a share is of, if its condition is NULL in some. `cells` are false, true and NULL."""
    if not cells.rows[-1]:
        return ""
    return f" in which it is not NULL (it is NULL in {formats.brief_percent(cells.shares[-1])} of all rows)"


@dataclass(frozen=True)
class ShareDrift:
    reference: Interval
    current: Interval
    shifted: Flags
    still_shifted: Flags
    """It has surely moved, and about half as far as would be a shift."""
    sure_shift: Floats
    sure_factor: Floats
    """These say how far it has surely moved, either way. They are undefined with too few rows."""


class Shares(Declarer):
    is_of_one_version = True
    metrics = {
        **interval_metrics("drift_share", "Share of rows that meet a condition", "the share", ("share",)),
        "drift_share_reference_ratio": Metric("The share in the reference", ("share",)),
    }

    @staticmethod
    def key(name: str) -> str:
        return f"share:{name}"

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(settings.shares)

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for name, share in settings.shares.items():
            counted_in = PREDICTIONS.detail, cls.key(name)
            is_vital = name in settings.promised_shares
            yield Need(Field(name, share.sql), "condition", "shares", "output", is_vital, counted_in)

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        return ((f"share {name}", share.sql) for name, share in settings.shares.items())

    @classmethod
    def indicators(cls, plan: Plan) -> Iterator[Indicator]:
        settings = plan.settings
        for name, share in settings.shares.items():
            promise = Promise.on_the_mean(name, settings.promised_shares.get(name))
            least_change = settings.thresholds.overridden_by(share.thresholds).share_shift
            yield Indicator(
                name=cls.key(name),
                stream=PREDICTIONS,
                counted={cls.key(name): Condition(Field(name, share.sql))},
                scale=partial(ShareScale, outcomes=(0, 1, -1)),
                wording=Wording(
                    f"share of {quoted(name)}", "predictions", LOOK_FOR_A_CHANGE, of_which=where_known
                ),
                better=promise.better if promise else 0,
                versus=Versus(
                    "share",
                    name,
                    always(least_change),
                    either_way=True,
                    mute=Mutable("share", name),
                    blanks=name,
                ),
                promise=promise,
            )

    @cached_property
    def drifts(self) -> dict[str, ShareDrift]:
        return {name: self._compare(name) for name in self.settings.shares}

    def _compare(self, name: str) -> ShareDrift:
        frame, stated = self.frame, self.settings.shares[name].thresholds
        limits = in_force(self.thresholds, self.plan.limits, self.key(name), stated)
        measure = frame[Indicators].measures[self.key(name)]
        before = measure.scale.reference
        now = measure.estimate("extended")
        # Between the intervals, since any share is many times a reference that happened to hold none.
        factor = np.maximum(ratio(now.lower, before.upper), ratio(before.lower, now.upper))
        shift = np.maximum(now.lower - before.value, before.value - now.upper) * (factor > 1)
        shift, factor = (np.where(frame.has_enough_rows, size, np.nan) for size in (shift, factor))
        shifted = (shift >= limits.share_shift) | (factor >= limits.share_factor)
        still = (factor > 1) & (2 * abs(now.value - before.value) >= limits.share_shift)
        still |= factor**2 >= limits.share_factor
        return ShareDrift(before, now, shifted, still, shift, factor)

    def findings(self) -> Iterator[Finding]:
        for name, drift in self.drifts.items():
            yield Finding(
                "ShareShift",
                name,
                drift.shifted,
                Shares._shifted,
                lasts=drift.still_shifted,
                muted_with=(Mutable("share", name),),
                topic=self.key(name),
            )

    def _shifted(self, name: str, at: int) -> Words:
        drift, percent = self.drifts[name], formats.brief_percent
        action = (
            "Check whether a release or a changed cut-off came when this began, and warn whoever "
            "handles these cases."
        )
        before, now = (formats.value_at(side.value, at) for side in (drift.reference, drift.current))
        if before is None or now is None:
            return Words(f"the share of {quoted(name)} shifted", action=action)
        where = where_known(self.frame.current(PREDICTIONS.detail, self.key(name))[at])
        easing = "" if drift.still_shifted[at] else f" {EASING}"
        return Words(
            f"the share of {quoted(name)} {'rose' if now > before else 'fell'}",
            f"{quoted(name)} went from {percent(before)} to {percent(now)} of predictions{where}.{easing}",
            f"the true share is between {percent(drift.current.lower[at])} "
            f"and {percent(drift.current.upper[at])} ({percent(self.thresholds.confidence)} confidence).",
            action,
        )

    def sizes(self) -> Iterator[Size]:
        for name, drift in self.drifts.items():
            yield Size(self.key(name), "share_shift", drift.sure_shift, ceiling=_LARGEST_LEARNED_SHIFT)
            yield Size(self.key(name), "share_factor", drift.sure_factor, ceiling=_LARGEST_LEARNED_FACTOR)

    def series(self) -> Iterator[Series]:
        for name, drift in self.drifts.items():
            yield from interval_series("drift_share", (name,), drift.current)
            yield Series("drift_share_reference_ratio", (name,), drift.reference.value)

    def trends(self) -> Iterator[Trend]:
        for name, drift in self.drifts.items():
            level = "reference", formats.value_at(drift.reference.value, -1)
            yield Trend(f"Share: {name}", "measured", drift.current, level)

    def report(self, report: Report, at: int) -> None:
        for name, drift in self.drifts.items():
            before, now = (Rate.of(self.plan, side, at) for side in (drift.reference, drift.current))
            is_scored = now.share is not None and before.share is not None and report.enough_rows
            verdict = Cell("steady", "ok") if is_scored else Cell("not scored", "blind")
            verdict = Cell("shifted", "investigate") if drift.shifted[at] else verdict
            muted = ", muted" * (not is_heard(self.frame, Mutable("share", name))[at])
            row: Row = {
                "Share": name,
                "#Reference": formats.percent(before.share),
                "#Current": formats.percent(now.share),
                report.interval_heading: now.bounds,
                "Verdict": verdict._replace(text=verdict.text + muted),
            }
            record = {"name": name, "reference": before, "current": now, "shifted": bool(drift.shifted[at])}
            report.add("shares", record, "Shares", row)
            if where := where_known(self.frame.current(PREDICTIONS.detail, self.key(name))[at]):
                report.method[f"Share {name}"] = f"Of the predictions{where}."
