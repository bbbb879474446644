"""What changed in the predictions, which needs no labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from drift_exporter.monitor.columns import ColumnDrift, compare_columns
from drift_exporter.monitor.embeddings import EmbeddingDrift, compare_embedding, summarize_windows
from drift_exporter.monitor.layout import Sheet
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.shares import ShareDrift, compare_share
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.watched import Role
from drift_exporter.monitor.windows import Windows
from drift_exporter.stats.counts import Flags, Floats


@dataclass(frozen=True)
class Drift:
    """Of any windows against any reference. It holds only counts, and works out the rest when asked."""

    plan: Plan
    reference: Sheet
    current: Sheet
    embeddings: Sequence[EmbeddingDrift] = ()

    @property
    def rows(self) -> Floats:
        return self.current["rows"].rows[:, 0]

    @property
    def enough(self) -> Flags:
        return self.rows >= self.plan.thresholds.min_rows

    @cached_property
    def columns(self) -> list[ColumnDrift]:
        plan = self.plan
        return compare_columns(
            plan.binned, self.reference, self.current, plan.thresholds.min_rows, plan.measures
        )

    @property
    def everything(self) -> list[ColumnDrift | EmbeddingDrift]:
        return [*self.columns, *self.embeddings]

    @cached_property
    def shares(self) -> list[ShareDrift]:
        return [
            compare_share(self.plan, name, self.reference, self.current) for name in self.plan.fields.shares
        ]

    @cached_property
    def challengers(self) -> dict[str, Floats]:
        """Each output's share of disagreement, among the rows that its challenger answered."""
        pairs = self.plan.fields.challengers
        return {
            name: self.current[f"challenger:{name}"][:, :2].shares[:, 0]
            for name, pair in pairs.items()
            if pair.actual not in self.plan.unusable
        }

    @cached_property
    def large(self) -> dict[tuple[Role, str], Flags]:
        """For each role and group: whether a column that matters is at level 2."""
        large = {(one.role, one.group): np.zeros(len(self.rows), dtype=bool) for one in self.plan.columns}
        for one in self.everything:
            large[one.column.role, one.column.group] |= (one.level == 2) & one.column.matters
        return large

    def any_large(self, role: Role) -> Flags:
        groups = [flags for (its_role, _), flags in self.large.items() if its_role == role]
        return reduce(np.logical_or, groups, np.zeros(len(self.rows), dtype=bool))


def measure_drift(timeline: Timeline, windows: Windows) -> Drift:
    plan = timeline.plan
    reference, current = timeline.expected(windows), timeline.sheet("predictions", plan.predictions, windows)
    embeddings = [
        compare_embedding(plan, column, summarize_windows(timeline, column, windows), reference, current)
        for column in plan.embedded
    ]
    return Drift(plan, reference, current, embeddings)
