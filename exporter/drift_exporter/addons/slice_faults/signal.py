"""These signals raise `DataQuality` for a value of a slice whose columns or traffic have broken."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from drift_exporter.addons.slice_faults.columns import ColumnInSlice, SliceFault
from drift_exporter.addons.slice_faults.counting import ByValue, columns_by, layout_by
from drift_exporter.addons.slice_faults.learning import learn_slice
from drift_exporter.addons.slice_faults.profile import BY_SLICE, Usual, usual_slices, watched_slices
from drift_exporter.addons.slice_faults.traffic import lost_traffic, rows_by_value
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.conditions import is_heard
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Need, Plan, sliced_fields
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, plain, quoted, with_the_rest_counted
from drift_exporter.signals.weak_slices import SliceValue
from drift_exporter.sources.dimensions import Dimension

KINDS = ("missing", "units", "one value", "lost traffic")
_MOST_LISTED = 5


class SliceWatcher(Signal):
    """A signal that finds faults in the values of slices. They are counted only at step ends."""

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(sliced_fields(settings).keys() - {"version"})

    def faults_of(self, slice_name: str, usual: Usual) -> Iterable[SliceFault]:
        raise NotImplementedError

    def words(self, place: SliceValue, at: int) -> Words:
        raise NotImplementedError

    @cached_property
    def faults(self) -> list[tuple[SliceValue, SliceFault]]:
        found = []
        for name, usual in usual_slices(self.plan).items():
            names = self.plan.names(self.plan.slices[name], usual.values)
            for fault in self.faults_of(name, usual) if names else ():
                found.append((SliceValue(name, names[fault.value]), fault))
        return found

    @cached_property
    def at_step_ends(self) -> list[tuple[SliceValue, SliceFault]]:
        return self.frame.at_step_ends()[type(self)].faults

    def heard(self, place: SliceValue, at: int) -> list[SliceFault]:
        holding = (fault for its_place, fault in self.faults if its_place == place and fault.holds[at])
        return [fault for fault in holding if is_heard(self.frame, fault.mutable)[at]]

    def findings(self) -> Iterator[Finding]:
        for place, fault in self.faults:
            muted_with = (fault.mutable,)
            yield Finding(
                "DataQuality", place, fault.holds, type(self).words, muted_with=muted_with, is_transient=True
            )

    def report(self, report: Report, at: int) -> None:
        is_muted = {
            fault.column: not is_heard(self.frame, fault.mutable)[at] for _, fault in self.at_step_ends
        }
        at = self.frame.from_the_end(at)
        for place, fault in self.at_step_ends:
            if fault.holds[at]:
                change = plain(fault.change(at))
                record = {"slice": place.slice, "slice_value": place.value, "column": fault.column}
                row: Row = {
                    "Slice": f"{formats.isolated(place.slice)} = {formats.isolated(place.value)}",
                    "Column": fault.column,
                    "What happened": f"It {change}",
                    "Verdict": Cell(
                        f"{fault.kind}, muted" if is_muted[fault.column] else fault.kind, "investigate"
                    ),
                }
                report.add(
                    "slice_faults", record | {"kind": fault.kind, "change": change}, "Broken slices", row
                )


class BrokenSlices(SliceWatcher):
    """The columns of each value."""

    is_of_one_version = True

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        """Yield the slices as what a training set may hold, and need not."""
        for name, column in sliced_fields(settings).items():
            if name != "version":
                yield Need(column, "text", "slices", "output")

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        slices = {}
        for name in watched_slices(plan):
            if rows := learning.period or learning.places.get(plan.slices[name]):
                slices[name] = learn_slice(learning, plan, name, rows)
        reference.binning.put(BY_SLICE, slices)

    @classmethod
    def will_tally(cls, plan: Plan) -> Iterator[Sequence[Dimension]]:
        for name, usual in usual_slices(plan).items():
            if usual.values:
                yield layout_by(plan, name, usual.values).dimensions

    def faults_of(self, slice_name: str, usual: Usual) -> Iterator[SliceFault]:
        by_value = ByValue(self.frame, slice_name, usual)
        for column in columns_by(self.plan, slice_name):
            if column.key in usual.counts:
                yield from ColumnInSlice(self.frame, column, usual, by_value).faults()

    def words(self, place: SliceValue, at: int) -> Words:
        faults = self.heard(place, at)
        changes = [f"{quoted(fault.column)} {fault.change(at)}" for fault in faults[:_MOST_LISTED]]
        changes = with_the_rest_counted(changes, len(faults))
        rows = max((fault.rows[at] for fault in faults), default=0)
        return Words(
            f"bad values where {quoted(place.slice)} is {quoted(place.value)}",
            changes or EASING,
            f"it shows in {rows:,.0f} rows of this slice and not in the others{self.frame.has_lasted}"
            if faults
            else "",
            "Ask whoever sends this slice's data what changed, such as a client, a setting or a source. "
            "Repair the data before touching the model.",
            against="this slice's own reference",
        )


class LostSlices(SliceWatcher):
    """The traffic of each value."""

    @classmethod
    def will_tally(cls, plan: Plan) -> Iterator[Sequence[Dimension]]:
        for name, usual in usual_slices(plan).items():
            if usual.traffic.size:
                yield [rows_by_value(plan, name, usual.values)]

    def faults_of(self, slice_name: str, usual: Usual) -> Iterator[SliceFault]:
        return lost_traffic(self.frame, slice_name, usual)

    def words(self, place: SliceValue, at: int) -> Words:
        where = f"where {quoted(place.slice)} is {quoted(place.value)}"
        changes = [f"{where}, the window {fault.change(at)}." for fault in self.heard(place, at)]
        return Words(
            f"traffic was lost {where}",
            changes[0] if changes else EASING,
            action="Check that this slice's requests still arrive and are logged, and under the same name. "
            "If it has left for good, move the reference.",
            lead="What happened",
        )


class SliceFaultCounts(Signal):
    """The series of both. They go by the slice and the kind, so that their number is bounded."""

    metrics = {
        "drift_slice_watched_values": Metric(
            "Values of a slice whose columns and traffic are watched", ("slice",)
        ),
        "drift_slice_broken_values": Metric("Those of them that have this kind of fault", ("slice", "kind")),
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return SliceWatcher.is_on(settings)

    def series(self) -> Iterator[Series]:
        windows = slice(-len(self.frame.times), None)
        faults = [found for watcher in self.frame.every(SliceWatcher) for found in watcher.at_step_ends]
        known = usual_slices(self.plan)
        for name in watched_slices(self.plan):
            yield Series(
                "drift_slice_watched_values", (name,), len(known[name].values) if name in known else 0
            )
        for name, usual in known.items():
            for kind in KINDS:
                broken = np.zeros((len(usual.values), len(self.frame.times)), dtype=bool)
                for place, fault in faults:
                    if (place.slice, fault.kind) == (name, kind):
                        broken[fault.value] |= fault.holds[windows]
                yield Series("drift_slice_broken_values", (name, kind), broken.sum(axis=0))


SIGNALS = (BrokenSlices, LostSlices, SliceFaultCounts)
