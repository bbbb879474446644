"""This signal finds values that are gone, unreadable, NULL throughout, or bad far more often than before."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drift_exporter.monitor.conditions import is_heard
from drift_exporter.monitor.findings import Finding, Mutable
from drift_exporter.monitor.frame import Cells
from drift_exporter.monitor.plan import Need
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Metric, Series, Signal, Size
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, quoted
from drift_exporter.signals.actions import REPAIR_THE_DATA
from drift_exporter.signals.columns.measures import missing_values
from drift_exporter.signals.columns.roles import faults_in
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import COLUMN, BadValues, Watched, watched_columns
from drift_exporter.sources.dimensions import Categories, Field
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.streams import PREDICTIONS

# A value that is rarely filled in may be absent by chance; with this many due, once in 20,000 windows.
_FEWEST_DUE = 10
_NEARLY_ALL = 0.9
_MOSTLY_NULL = "it is NULL in most rows of the window"
_MORE_OFTEN_NULL = "it is NULL in far more rows than usual"
_IN_A_MESSAGE = {_MOSTLY_NULL: "NULL in most rows", _MORE_OFTEN_NULL: "NULL in far more rows than usual"}
_GONE = "gone, unreadable, or NULL in every row"
_MOST_LISTED = 5
# However wild the reference was, a rise of this much matters.
_LARGEST_LEARNED_RISE = 0.3
_KINDS = {
    "missing": "missing values",
    "invalid": "values that are not numbers",
    "unseen": "categories never seen before",
    "out_of_range": "values out of range",
}


class Unusable(NamedTuple):
    role: str
    name: str
    group: str
    reason: str
    holds: Flags

    @property
    def muted_with(self) -> tuple[Mutable, ...]:
        if self.role != "other":
            return (Mutable("column", self.name),)
        return (Mutable("share", self.name),) if self.group == "shares" else ()


def leave_out(report: Report, name: str, reason: str, group: str | None = None) -> None:
    """`group` is that of a column that should have been measured."""
    record = {"name": name, "reason": reason, "group": group}
    report.add("left_out", record, "Left out", {"Column": name, "Why": reason})


class DataQuality(Signal):
    is_of_one_version = True
    metrics = {"drift_column_usable": Metric("0 if the column is gone or cannot be read as its type", COLUMN)}

    @classmethod
    def problems(cls, timeline: Timeline) -> Iterator[str]:
        for column in watched_columns(timeline.plan):
            if isinstance(column.bins, NumericBins) and column.has_own_bins:
                rows = timeline.reference.predictions[column.key].rows.sum(axis=0)
                if rows[column.bad_cells["invalid"]].any() and not rows[~column.bad_cells["missing"]].any():
                    yield (
                        f"{column.name} cannot be read: it is numeric, and none of its values in the "
                        "reference is a number. Make it categorical, or give `sql` that makes a number of it"
                    )

    @cached_property
    def unreadable(self) -> list[Unusable]:
        plan = self.plan
        always = ~self.frame.never
        columns = watched_columns(plan)
        unseen = "the reference holds no usable value of it"
        found = [
            Unusable(*column.labels, plan.unusable.get(column.field, unseen), always)
            for column in columns
            if not column.is_measured
        ]
        fields = {column.field for column in columns}
        others = {
            (need.purpose, need.field) for need in plan.needs if need.field in plan.unusable.keys() - fields
        }
        return found + [
            Unusable("other", field.name, group, plan.unusable[field], always)
            for group, field in sorted(others, key=str)
        ]

    @cached_property
    def _all_null(self) -> list[Unusable]:
        """An input or output has a missing share of its own, which says nothing if it never had a value."""
        found: dict[tuple[str, str], Unusable] = {}
        for drift in self.frame[Columns].by_bins:
            before = drift.reference.rows.sum(axis=-1)
            now = drift.current.rows.sum(axis=-1)
            if (holds := (before > 0) & (now >= self.thresholds.min_rows) & ~drift.scored).any():
                reason = "it has no value in the reference or the window"
                if drift.numeric and drift.reference.rows[..., -1].any():
                    reason = "none of its values can be read as a number"
                found[drift.column.role, drift.column.name] = Unusable(*drift.column.labels, reason, holds)
        for need in self.plan.needs:
            for reason, holds in self._blanks(need):
                if holds.any():
                    key = need.purpose, need.field.name
                    earlier = found.get(key, Unusable("other", need.field.name, need.purpose, reason, holds))
                    found[key] = earlier._replace(holds=earlier.holds | holds)
        return list(found.values())

    def _blanks(self, need: Need) -> Iterator[tuple[str, Flags]]:
        if not need.counted_in or need.field in self.plan.unusable:
            return
        group, key = need.counted_in
        if key not in self.plan.layouts[group].named:
            return
        if need.may_be_null:
            yield "none of its values can be read", self._is_unreadable(need.field, key)
            yield _MORE_OFTEN_NULL, self._nulls_rose(key)
            return
        filled, rows = _filled_and_all(self.frame.current(group, key))
        is_in_detail = key in self.plan.layouts[group.stream.detail].named
        before = self.frame.before(group.stream, key) if is_in_detail else None
        filled_before, rows_before = _filled_and_all(before) if before else np.zeros((2, 1))
        usual = ratio(filled_before, rows_before)
        never_was = (filled_before == 0) & (rows_before + rows >= self.thresholds.min_rows)
        is_blank = (rows > 0) & (filled == 0) & ((usual * rows >= _FEWEST_DUE) | never_was)
        yield "it is NULL in every row of the window", is_blank
        # Other values may be filled in late, and nothing pages by them.
        if group == PREDICTIONS.detail and (need.is_vital or need.is_always_given):
            is_thin = self.frame.has_enough_rows & (usual >= _NEARLY_ALL) & (2 * filled < rows)
            yield _MOSTLY_NULL, is_thin

    def _is_unreadable(self, field: Field, key: str) -> Flags:
        """A condition made of other words than yes and no reads as NULL throughout, though it has values."""
        cells = self.frame.current(PREDICTIONS.detail, key)
        is_blank: Flags = (cells.rows.sum(axis=-1) > 0) & (cells.filled.rows.sum(axis=-1) == 0)
        if not is_blank.any():
            return is_blank
        by_text = self.frame.cut.counted(Categories(field, ("",)))
        return is_blank & (by_text.rows[:, 1] > 0)

    def _nulls_rose(self, key: str) -> Flags:
        """Where the reference lacks the value, the rest of the slow window shows how often it is NULL.

        That forgets a fault in time, so a window of nothing but NULL is then a fault too.
        """
        frame = self.frame
        now = frame.current(PREDICTIONS.detail, key)
        least_share = frame.interval(now.split(now.missing)).lower
        may_have_risen = frame.has_enough_rows & (least_share >= self.thresholds.bad_values)
        if not may_have_risen.any():
            return may_have_risen
        if self.is_in_reference(key):
            usual_share = frame.before(PREDICTIONS, key).split(now.missing).shares[:, 1]
        else:
            slow = frame.current(PREDICTIONS.detail, key, "slow")
            before = Counts(slow.sums - frame.current(PREDICTIONS.detail, key, "plain").sums)
            usual_share = np.where(now.filled.rows.any(axis=-1), before.split(now.missing).shares[:, 1], 0)
        return may_have_risen & (least_share - usual_share >= self.thresholds.bad_values)

    def is_in_reference(self, key: str) -> bool:
        known = self.frame.reference.predictions.get(key)
        return known is not None and bool(known.rows.any())

    def findings(self) -> Iterator[Finding]:
        frame = self.frame
        finding = partial(Finding, "DataQuality", words=DataQuality._bad)
        for group in dict.fromkeys(column.group for column in watched_columns(self.plan)):
            yield finding(group, frame.never)
        for drift in frame[Columns].of_predictions:
            column = drift.column
            kinds = drift.bad_values.values()
            risen = np.any([kind.risen for kind in kinds], axis=0) & frame.has_enough_rows
            half_risen = np.any(
                [2 * kind.sure_rise >= column.thresholds.bad_values for kind in kinds], axis=0
            )
            lasts = half_risen & frame.has_enough_rows
            yield finding(column.group, risen, lasts=lasts, muted_with=(column.mutable,))
        for lost in self._lost:
            yield finding(lost.group, lost.holds, lasts=frame.never, muted_with=lost.muted_with)
        for fault in faults_in(frame):
            column = fault.column
            yield finding(column.group, fault.holds, must_last=fault.must_last, muted_with=(column.mutable,))

    @property
    def _lost(self) -> list[Unusable]:
        return [*self.unreadable, *self._all_null]

    def _bad(self, group: str, at: int) -> Words:
        frame = self.frame
        lost = [
            (value.name, f"{quoted(value.name)} is {_IN_A_MESSAGE.get(value.reason, _GONE)}")
            for value in self._lost
            if value.group == group and value.holds[at] and is_heard(frame, *value.muted_with)[at]
        ]
        lost += [
            (fault.column.name, fault.sentence(at))
            for fault in faults_in(frame)
            if fault.column.group == group and fault.holds[at] and is_heard(frame, fault.column.mutable)[at]
        ]
        risen = [
            (drift.column.name, _has_risen(drift.column, kind, bad, at))
            for drift in frame[Columns].of_predictions
            if drift.column.group == group and is_heard(frame, drift.column.mutable)[at]
            for kind, bad in drift.bad_values.items()
            if 2 * bad.sure_rise[at] >= drift.column.thresholds.bad_values
        ]
        listed = [*lost[:_MOST_LISTED], *risen[:_MOST_LISTED]]
        sentences = [sentence for _, sentence in listed]
        if len(listed) < len(lost) + len(risen):
            sentences.append("and more")
        measured = {drift.column.name for drift in frame[Columns].of_predictions}
        drawn = [name for name, _ in listed if name in measured]
        return Words(
            f"bad values in the data ({quoted(group)})",
            sentences or EASING,
            f"beyond chance on {self.frame.rows[at]:.0f} rows{self.frame.has_lasted}" if risen else "",
            REPAIR_THE_DATA,
            shown={"feature": drawn[0]} if drawn else {},
        )

    def sizes(self) -> Iterator[Size]:
        frame = self.frame
        kinds = {drift.column.key: list(drift.bad_values.values()) for drift in frame[Columns].by_bins}
        kinds |= {
            column.key: [missing_values(frame, column)]
            for column in watched_columns(self.plan)
            if column.is_sampled
        }
        for key, bad in kinds.items():
            yield Size(
                key,
                "bad_values",
                np.fmax.reduce([kind.sure_rise for kind in bad])[frame.has_enough_rows],
                ceiling=_LARGEST_LEARNED_RISE,
            )

    def series(self) -> Iterator[Series]:
        usable: dict[tuple[str, str, str], ArrayLike] = {
            drift.column.labels: 1 for drift in self.frame[Columns].of_predictions
        }
        for role, name, group, _, holds in self._lost:
            usable[role, name, group] = np.where(holds, 0, usable.get((role, name, group), np.nan))
        return (Series("drift_column_usable", labels, values) for labels, values in usable.items())

    def report(self, report: Report, at: int) -> None:
        for lost in self._lost:
            if lost.holds[at]:
                leave_out(report, lost.name, lost.reason, lost.group)


def _filled_and_all(cells: Cells) -> tuple[Floats, Floats]:
    return cells.filled.rows.sum(axis=-1), cells.rows.sum(axis=-1)


def _has_risen(column: Watched, kind: str, bad: BadValues, at: int) -> str:
    values = column.derived.blanks if column.derived else _KINDS[kind]
    before = formats.brief_percent(formats.value_at(bad.reference, at) or 0)
    now = formats.brief_percent(bad.share[at])
    return f"{quoted(column.name)}: {values} went from {before} to {now} of rows"
