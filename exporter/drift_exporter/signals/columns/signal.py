"""Holm's correction runs across all columns, so together they are one signal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median

import numpy as np

from drift_exporter.config.settings import LONGEST_WINDOW_FACTOR, MonitorSettings
from drift_exporter.monitor.conditions import is_heard
from drift_exporter.monitor.episodes import Conditions, latched, looking_back
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Need, Plan, field_named
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Report, Trend
from drift_exporter.monitor.signal import Series, Signal, Size
from drift_exporter.monitor.windows import Windows
from drift_exporter.monitor.wording.words import EASING, Words, quoted, sample_command, with_the_rest_counted
from drift_exporter.signals.actions import REPAIR_THE_DATA
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.columns import bins, section, series
from drift_exporter.signals.columns.measures import AnyDrift, ColumnDrift, SampledDrift, compare_columns
from drift_exporter.signals.columns.roles import FeatureFacts, faults_in
from drift_exporter.signals.columns.watched import (
    ColumnType,
    OwnTest,
    Role,
    need_of,
    target_columns,
    watched_columns,
)
from drift_exporter.signals.shares import Shares
from drift_exporter.sources.dimensions import Dimension
from drift_exporter.sources.requests import Use
from drift_exporter.stats.counts import Flags, Floats
from drift_exporter.stats.persistence import held
from drift_exporter.stats.wilson import Interval
from drift_exporter.streams import LABELS, PREDICTIONS, Group

PSI_CHART = "Drift over time (PSI)"
_USES: dict[str, Use] = {"numeric": "number", "categorical": "text"}
_MOST_MOVES = 3
_LEAST_WEEKLY_SWING = 0.06

GroupFlags = dict[tuple[Role, str], Flags]


class Columns(Signal):
    is_of_one_version = True
    metrics = series.METRICS

    @classmethod
    def needs(cls, settings: MonitorSettings) -> Iterator[Need]:
        for name, column in settings.columns.items():
            if column.type in _USES:
                yield need_of(settings, field_named(settings, name), _USES[column.type])

    @classmethod
    def definitions(cls, settings: MonitorSettings) -> Iterator[tuple[str, object]]:
        for role, columns in (("feature", settings.features), ("output", settings.outputs)):
            for name, column in columns.items():
                defined = column.model_dump(include={"type", "sql", "min", "max"}, exclude_none=True)
                yield f"{role} {name}", defined

    @classmethod
    def learn_bins(cls, learning: Learning) -> None:
        bins.learn_columns(learning)
        bins.learn_targets(learning)

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        for stream, columns in ((PREDICTIONS, watched_columns(plan)), (LABELS, target_columns(plan))):
            for column in columns:
                for key, dimension in column.dimensions() if column.is_measured else ():
                    yield stream.detail, key, dimension

    @cached_property
    def by_bins(self) -> list[ColumnDrift]:
        """These go by their bins alone, which needs no sample."""
        columns = [column for column in watched_columns(self.plan) if column.bins]
        return compare_columns(self.frame, PREDICTIONS, columns, self.thresholds.min_rows)

    @cached_property
    def _own_tests(self) -> dict[str, OwnTest]:
        return {name: test for kind in self.frame.every(ColumnType) for name, test in kind.tests.items()}

    @cached_property
    def binned(self) -> list[ColumnDrift]:
        found = []
        for drift in self.by_bins:
            test = self._own_tests.get(drift.column.name)
            found.append(
                replace(drift, own_test=test, level=np.fmax(drift.level, test.level)) if test else drift
            )
        return found

    @cached_property
    def of_predictions(self) -> list[AnyDrift]:
        sampled = (column for column in watched_columns(self.plan) if column.is_sampled)
        return [*self.binned, *(SampledDrift(column, self._own_tests[column.name]) for column in sampled)]

    @cached_property
    def every(self) -> list[AnyDrift]:
        """These include the labels themselves, and a regression's residuals."""
        targets = compare_columns(self.frame, LABELS, target_columns(self.plan), self.thresholds.min_reviews)
        return [*self.of_predictions, *targets]

    def _by_group(self, flags: Mapping[str, Flags]) -> GroupFlags:
        """Return, for each group, where the flag of any of its columns is set."""
        never = self.frame.never
        found: GroupFlags = {}
        for column in watched_columns(self.plan):
            group = column.role, column.group
            found[group] = found.get(group, never) | flags.get(column.name, never)
        return found

    @cached_property
    def _begins(self) -> dict[str, Flags]:
        return {name: conditions.begins for name, conditions in _drifting(self.frame).items()}

    @cached_property
    def _large(self) -> GroupFlags:
        """A group is large where a column that matters is at level 2."""
        return self._by_group(self._begins)

    @cached_property
    def _lasting(self) -> dict[str, Flags]:
        """These columns have been large, and are not yet back to normal."""
        return latched(self.frame, _drifting, _drifting, self.plan.persist)

    def is_large(self, role: Role) -> Flags:
        groups = (flags for (its_role, _), flags in self._large.items() if its_role == role)
        return np.asarray(np.any([self.frame.never, *groups], axis=0))

    @cached_property
    def _cleared(self) -> GroupFlags:
        """Reviews of predictions made since a drift became large can show that it is harmless."""
        frame = self.frame
        lasting = self._by_group(self._lasting)
        cleared = dict.fromkeys(self._large, frame.never)
        for group, large in self._large.items():
            if not (self.settings.slo.agreement and (drifting := large | lasting[group]).any()):
                continue
            if not frame.cut.is_rolling:
                cleared[group] = large & self._is_harmless(frame[ReviewAgreement].current)
                continue
            # Once sure, it takes more than a dip of the lower bound to doubt it. The past is read only then.
            for memory in (0, LONGEST_WINDOW_FACTOR):
                drifted, since = self._since_large(group, memory)
                reviews = frame.interval(frame[ReviewAgreement].of_predictions(since))
                ended = ~(drifted & (reviews.value >= self.settings.slo.agreement))
                steps = max(1, memory * self.plan.steps_per_window)
                cleared[group] = held(self._is_harmless(reviews), steps, ended)[-len(large) :]
                if (cleared[group] | ended[-len(large) :] | ~drifting).all():
                    break
        return cleared

    def _is_harmless(self, reviews: Interval) -> Flags:
        return (reviews.rows >= self.thresholds.min_reviews) & (
            reviews.lower >= (self.settings.slo.agreement or 1)
        )

    def _since_large(self, group: tuple[Role, str], memory: int) -> tuple[Flags, Windows]:
        """Return where the group drifts, and the steps since that began, from `memory` windows back.

        A drift that dips for less than a finding's hold is still the same drift.
        """
        frame = self.frame
        plan = self.plan
        hold = plan.hold_steps
        window = plan.steps_per_window
        in_group = (column.name for column in watched_columns(plan) if (column.role, column.group) == group)
        own = [
            name
            for name in in_group
            if name in self._begins and (self._begins[name] | self._lasting[name]).any()
        ]

        def goes_on(found: Mapping[str, Conditions]) -> bool:
            return bool(held(np.any([found[name] for name in own], axis=(0, 1)), hold)[hold - 1 :].all())

        found = looking_back(frame, _drifting, _drifting, goes_on, LONGEST_WINDOW_FACTOR + 1 + memory)
        drifting = np.any(
            [found[name].begins | found[name].latched(plan.persist, window) for name in own], axis=0
        )
        last = frame.times[-1] // plan.step
        steps = np.arange(last - len(drifting), last) + 1
        since = np.maximum.accumulate(np.where(held(drifting, hold), steps[0], steps + 1))
        since = np.clip(since, steps - LONGEST_WINDOW_FACTOR * window, steps)
        kept = slice(-len(frame.times) - memory * window, None)
        return drifting[kept], Windows(since[kept], steps[kept])

    @cached_property
    def _cleared_by_name(self) -> dict[str, Flags]:
        """Like a finding, this is decided at the last step end."""
        frame = self.frame
        found: dict[str, Flags] = {}
        if self.settings.slo.agreement:
            for (_, group), flags in frame.at_step_ends()[Columns]._cleared.items():
                found[group] = found.get(group, frame.never) | flags[-len(frame.times) :]
        return found

    def cleared_groups(self, at: int) -> list[str]:
        return [group for group, flags in self._cleared_by_name.items() if flags[at]]

    def awaits_clearing(self, at: int) -> bool:
        large = {group for (role, group), flags in self._large.items() if role == "input" and flags[at]}
        return not large.issubset(self.cleared_groups(at))

    def findings(self) -> Iterator[Finding]:
        never = self.frame.never
        for drift in self.of_predictions:
            yield Finding(
                "FeatureDrift", drift.column.name, drift.level >= 1, Columns._differs, must_last=False
            )
        for column in watched_columns(self.plan):
            is_input = column.role == "input"
            cleared = self._cleared[column.role, column.group]
            is_open = ~cleared & self.may_open_input_drift if is_input else ~cleared
            yield Finding(
                "InputDrift" if is_input else "OutputDrift",
                column.group,
                self._begins.get(column.name, never) & is_open,
                Columns._inputs_changed if is_input else Columns._outputs_changed,
                lasts=self._lasting.get(column.name, never) & is_open,
                ended=cleared,
                muted_with=(column.mutable,),
            )

    @cached_property
    def may_open_input_drift(self) -> Flags:
        shares = self.frame.get(Shares)
        shifts = [drift.shifted for drift in shares.drifts.values()] if shares else []
        always = self.frame.never | (not self.settings.investigate_needs_output)
        return np.asarray(np.any([always, self.is_large("output"), *shifts], axis=0))

    def _ranked(self, at: int) -> list[AnyDrift]:
        knowers = self.frame.every(FeatureFacts)
        costs = {name: sum(knower.cost(name, at) for knower in knowers) for name in self.settings.features}
        return section.ranked(self.every, costs, at)

    def has_drifted(self, at: int) -> bool:
        return any(drift.level[at] >= 1 for drift in self.of_predictions)

    def clause(self, at: int) -> str:
        """Begin a sentence on the columns that drifted most, or on a fault that is no large drift."""
        levels = {drift.column.name: drift.level[at] for drift in self.by_bins}
        for fault in faults_in(self.frame):
            if fault.holds[at] and levels[fault.column.name] < 2 and not self.is_large("input")[at]:
                return f"The column {fault.sentence(at)}"
        ranked = self._ranked(at)
        columns = [drift for role in ("input", "output") for drift in ranked if drift.column.role == role]
        return section.drift_clause(columns, at)

    def sentence(self, at: int) -> str:
        return f"{self.clause(at)}." if self.of_predictions else ""

    def _large_at(self, at: int) -> list[AnyDrift]:
        """Return the columns with a large drift, the largest first."""
        large = [drift for drift in self.every if drift.level[at] == 2]
        return sorted(large, key=lambda drift: -drift.psi[at] if isinstance(drift, ColumnDrift) else 0)

    def largest_moves(self, at: int) -> Sequence[str]:
        return _moves(self._large_at(at), at)

    def _differs(self, name: str, at: int) -> Words:
        drifted = [
            drift for drift in self.of_predictions if drift.column.name == name and drift.level[at] >= 1
        ]
        if drifted:
            return Words(section.drift_clause(drifted, at), "")
        return Words(f"there was drift in {quoted(name)}")

    def _group_changed(self, role: Role, group: str, at: int, summary: str, action: str) -> Words:
        def is_its(drift: AnyDrift) -> bool:
            is_in_it = (drift.column.role, drift.column.group) == (role, group)
            return is_in_it and bool(is_heard(self.frame, drift.column.mutable)[at])

        moved = [drift for drift in self._large_at(at) if is_its(drift)]
        if not moved:
            off = [drift for drift in self.of_predictions if is_its(drift) and drift.is_still_off[at]]
            moved = section.ranked(off, {}, at)[:_MOST_MOVES]
        if group != f"{role}s":
            summary += f" ({quoted(group)})"
        if not moved:
            return Words(summary, EASING, action=action)
        return Words(
            summary,
            _moves(moved, at),
            f"beyond chance on {self.frame.rows[at]:.0f} rows{self.frame.has_lasted}",
            REPAIR_THE_DATA if self._is_broken(moved[0], at) else action,
            shown={"feature": moved[0].column.name},
        )

    def _is_broken(self, drift: AnyDrift, at: int) -> bool:
        """Return whether a column has a fault or bad values, other than new categories, as a launch has."""
        has_risen = any(bad.risen[at] for kind, bad in drift.bad_values.items() if kind != "unseen")
        faults = (fault for fault in faults_in(self.frame) if fault.column is drift.column)
        return has_risen or any(fault.holds[at] for fault in faults)

    def _inputs_changed(self, group: str, at: int) -> Words:
        why = ", since good reviews of it end this alert" if self.settings.slo.agreement else ""
        action = (
            "Ask whether a launch or an upstream change explains it. Then have the new traffic "
            f"reviewed{why}: {sample_command(self.plan.name)}"
        )
        return self._group_changed("input", group, at, "the inputs changed", action)

    def _outputs_changed(self, group: str, at: int) -> Words:
        action = (
            "Check whether a model or prompt was released when this began. "
            "If none was, `drift-exporter report` shows which inputs moved with it."
        )
        return self._group_changed("output", group, at, "the model's answers changed", action)

    def sizes(self) -> Iterator[Size]:
        for drift in self.by_bins:
            yield Size(drift.column.key, "psi_large", drift.psi)
            yield Size(
                drift.column.key, "usual_psi", drift.psi[drift.scored], lambda psi: 2 * float(np.median(psi))
            )
            if drift.numeric:
                ranks = drift.mean_rank
                by_time = np.column_stack([drift.part_of_week, ranks])
                yield Size(drift.column.key, "rank", by_time[drift.scored & np.isfinite(ranks)], _usual_ranks)

    def series(self) -> Iterator[Series]:
        for drift in self.every:
            yield from series.of_column(drift)
        for group, cleared in self._cleared_by_name.items():
            yield Series("drift_cleared", (group,), cleared)

    def trends(self) -> Iterator[Trend]:
        return (Trend(PSI_CHART, drift.column.name, drift.psi, is_share=False) for drift in self.by_bins)

    def report(self, report: Report, at: int) -> None:
        section.add(report, self.frame, self._ranked(at), at)


def _moves(moved: Sequence[AnyDrift], at: int) -> list[str]:
    sentences = [section.move_sentence(drift, at) for drift in moved[:_MOST_MOVES]]
    return with_the_rest_counted(sentences, len(moved))


def _usual_ranks(windows: Floats) -> dict[int, float]:
    by_part = defaultdict(list)
    for part, rank in windows.tolist():
        by_part[int(part)].append(rank)
    usual = {part: median(ranks) for part, ranks in sorted(by_part.items())}
    return usual if np.ptp(list(usual.values())) >= _LEAST_WEEKLY_SWING else {}


def _drifting(frame: Frame) -> dict[str, Conditions]:
    matter = (drift for drift in frame[Columns].of_predictions if drift.column.matters)
    return {drift.column.name: Conditions(drift.level == 2, drift.is_still_off) for drift in matter}
