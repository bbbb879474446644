"""This signal watches shares of rows that meet a condition, such as those that need a person."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.plan import Group, Plan
from drift_exporter.monitor.reference.limits import in_force
from drift_exporter.monitor.report import Cell, Rate, Report, Row, Trend
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import Finding, Lack, Metric, Need, Series, Signal, SilentAlert, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.mutes import is_heard
from drift_exporter.sources.dimensions import Condition, Dimension, Field
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.wilson import Interval

NOT_IN_THE_REFERENCE = "the reference has none of it; give the reference a start and an end"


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


class Shares(Signal):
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
            counted_in = Group.PREDICTIONS, cls.key(name)
            yield Need(Field(name, share.sql), "condition", "shares", "output", counted_in=counted_in)

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        return ((f"share {name}", share.sql) for name, share in settings.shares.items())

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for name, share in plan.settings.shares.items():
            yield Group.PREDICTIONS, cls.key(name), Condition(Field(name, share.sql))

    def silent_alerts(self) -> Iterator[SilentAlert]:
        if not self.settings.shares:
            yield SilentAlert(Lack.CONFIG, "ShareShift", "there are no shares")
        for name in self.settings.shares:
            if not self.frame.before(Group.PREDICTIONS, self.key(name)).filled.rows.any():
                yield SilentAlert(Lack.REFERENCE, f"ShareShift for {name}", NOT_IN_THE_REFERENCE)

    @cached_property
    def drifts(self) -> dict[str, ShareDrift]:
        return {name: self._compare(name) for name in self.settings.shares}

    def _compare(self, name: str) -> ShareDrift:
        frame, stated = self.frame, self.settings.shares[name].thresholds
        limits = in_force(self.thresholds, self.plan.limits, self.key(name), stated)
        before, now = (frame.interval(side.filled) for side in frame.sides(Group.PREDICTIONS, self.key(name)))
        # Between the intervals, since any share is many times a reference that happened to hold none.
        factor = np.maximum(ratio(now.lower, before.upper), ratio(before.lower, now.upper))
        shift = np.maximum(now.lower - before.share, before.share - now.upper) * (factor > 1)
        shift, factor = (np.where(frame.has_enough_rows, size, np.nan) for size in (shift, factor))
        shifted = (shift >= limits.share_shift) | (factor >= limits.share_factor)
        still = (factor > 1) & (2 * abs(now.share - before.share) >= limits.share_shift)
        still |= factor**2 >= limits.share_factor
        return ShareDrift(before, now, shifted, still, shift, factor)

    def findings(self) -> Iterator[Finding]:
        for name, one in self.drifts.items():
            heard = is_heard(self.frame, "share", name)
            yield Finding(
                "ShareShift", name, one.shifted & heard, Shares._shifted, lasts=one.still_shifted & heard
            )

    def _shifted(self, name: str, at: int) -> Words:
        one, percent = self.drifts[name], formats.brief_percent
        action = (
            "Check whether a release or a changed cut-off came when this began, and warn whoever "
            "handles these cases."
        )
        before, now = (formats.value_at(side.share, at) for side in (one.reference, one.current))
        if before is None or now is None:
            return Words(f"the share of {quoted(name)} shifted", action=action)
        where = where_known(self.frame.current(Group.PREDICTIONS, self.key(name))[at])
        return Words(
            f"the share of {quoted(name)} {'rose' if now > before else 'fell'}",
            f"{quoted(name)} went from {percent(before)} to {percent(now)} of predictions{where}."
            + f" {EASING}" * (not one.still_shifted[at]),
            f"the true share is between {percent(one.current.lower[at])} "
            f"and {percent(one.current.upper[at])} ({percent(self.thresholds.confidence)} confidence).",
            action,
        )

    def sizes(self) -> Iterator[Size]:
        for name, one in self.drifts.items():
            yield Size(self.key(name), "share_shift", one.sure_shift)
            yield Size(self.key(name), "share_factor", one.sure_factor)

    def series(self) -> Iterator[Series]:
        for name, one in self.drifts.items():
            yield from interval_series("drift_share", (name,), one.current)
            yield Series("drift_share_reference_ratio", (name,), one.reference.share)

    def trends(self) -> Iterator[Trend]:
        for name, one in self.drifts.items():
            level = "reference", formats.value_at(one.reference.share, -1)
            yield Trend(f"Share: {name}", "measured", one.current, level)

    def report(self, report: Report, at: int) -> None:
        for name, one in self.drifts.items():
            before, now = (Rate.of(self.plan, side, at) for side in (one.reference, one.current))
            is_scored = now.share is not None and before.share is not None and report.enough_rows
            verdict = Cell("steady", "ok") if is_scored else Cell("not scored", "blind")
            verdict = Cell("shifted", "investigate") if one.shifted[at] else verdict
            muted = ", muted" * (not is_heard(self.frame, "share", name)[at])
            row: Row = {
                "Share": name,
                "#Reference": formats.percent(before.share),
                "#Current": formats.percent(now.share),
                report.interval_heading: now.bounds,
                "Verdict": verdict._replace(text=verdict.text + muted),
            }
            record = {"name": name, "reference": before, "current": now, "shifted": bool(one.shifted[at])}
            report.add("shares", record, "Shares", row)
            if where := where_known(self.frame.current(Group.PREDICTIONS, self.key(name))[at]):
                report.method[f"Share {name}"] = f"Of the predictions{where}."
