"""The reference is counted by the commonest values of each slice."""

from dataclasses import replace

from drift_exporter.addons.slice_faults.counting import by_step, dimensions_by, layout_by
from drift_exporter.addons.slice_faults.profile import Usual, definition_of
from drift_exporter.addons.slice_faults.traffic import lowest_traffic, rows_by_value
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.windows import VALUES_PER_KEY
from drift_exporter.sources.dimensions import Cross
from drift_exporter.sources.requests import Rows, Steps
from drift_exporter.sources.tallies import within

FEWEST_IN_THE_REFERENCE = 100
# Each step holds up to this many cells of a slice, unless `max_slice_values` asks for more.
_MOST_CELLS = 30_000
# A longer period's traffic is learned from its last steps.
_MOST_STEPS = 10_000


def most_values(plan: Plan, slice_name: str) -> int:
    cells = sum(dimension.size for dimension in dimensions_by(plan, slice_name).values())
    return max(plan.settings.max_slice_values, min(VALUES_PER_KEY, _MOST_CELLS // cells))


def learn_slice(learning: Learning, plan: Plan, slice_name: str, rows: Rows) -> Usual:
    field = plan.slices[slice_name]
    (counted,) = learning.source.count_values(rows, [field], most_values(plan, slice_name))
    values = tuple(sorted(value for value, count in counted.items() if count >= FEWEST_IN_THE_REFERENCE))
    usual = Usual(definition_of(plan, slice_name), values)
    if not values:
        return usual

    layout = layout_by(plan, slice_name, values)
    tally = learning.source.count(rows, layout.dimensions)
    for key, dimension in layout.named.items():
        assert isinstance(dimension, Cross)
        usual.counts[key] = by_step(within(tally, layout.cells[key]), range(1), dimension, values)

    if rows == learning.period:
        stop = rows.end // plan.step
        steps = range(max(-(-rows.start // plan.step), stop - _MOST_STEPS), stop)
        if len(steps) >= plan.steps_per_window:
            dimension = rows_by_value(plan, slice_name, values)
            whole_steps = replace(rows, start=steps.start * plan.step, end=stop * plan.step)
            tally = learning.source.count(whole_steps, [dimension], Steps(plan.step))
            usual.traffic = lowest_traffic(plan, tally, steps, dimension, values)
    return usual
