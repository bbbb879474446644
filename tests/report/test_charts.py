"""Charts of amounts, of any sign and size."""

import re

import numpy as np
import pytest
from pytest import approx

from drift_exporter.monitor.report import History, Report, Trend
from drift_exporter.report.charts import over_time
from drift_exporter.stats.wilson import Interval
from tests.watching import DAY, load_days


def chart_of(values, reach=0.0, objective=None):
    values = np.array(values, float)
    interval = Interval(values, values - reach, values + reach, np.full(len(values), 100.0))
    trend = Trend("Mean", "measured", interval, ("objective", objective), is_share=False)
    leading, others = over_time(Report("m", history=History(np.arange(len(values)) * DAY, [trend])))
    return (leading + others)[0]


def heights(chart):
    """The measured line's points, in percent of the plot's height."""
    return [100 - int(y) / 10 for y in re.findall(r",(\d+)", chart.marks[-1].path)]


@pytest.mark.parametrize("unit", [1, 1e-9, 1e-200, 1e20, 1e200])
@pytest.mark.parametrize("values", [[-5, -3, -4], [-1, 0, 1], [-0.4, 0, -0.1], [2, 3, 4], [-7] * 3, [0] * 3])
def test_the_axis_reads_the_values_back(values, unit):
    chart = chart_of(np.multiply(values, unit, dtype=float))
    places = [place for place, _ in chart.y_ticks]
    labels = [float(label) / unit for _, label in chart.y_ticks]
    assert len(labels) >= 3
    assert np.interp(heights(chart), places, labels) == approx(values, abs=0.005)


def test_the_objective_and_the_bounds_are_in_view():
    chart = chart_of([-5, -4], reach=1, objective=-2)
    assert [label for _, label in chart.y_ticks] == ["-6", "-5", "-4", "-3", "-2"]
    assert heights(chart) == [25, 50]


@pytest.mark.parametrize("values", [[-1.7e308, 1.7e308], [5e-324, 0], [1e15, 1e15 + 0.125]])
@pytest.mark.parametrize("reach", [0, np.inf])
def test_the_ends_of_a_double_are_drawn(values, reach):
    assert len(heights(chart_of(values, reach))) == 2


def test_a_negative_mean_has_its_chart(sqlite_database, watch, run):
    end = load_days(sqlite_database, *({"profit": np.linspace(-1, 1, 600) + mean} for mean in (-5, -5, -3)))
    watch(sqlite_database, outputs={"profit": "numeric"}, slo={"mean": {"profit": {"over": -6}}})
    printed = run("report", "--format", "html", at=end)
    assert printed.code == 0
    assert " to -3, last -3" in printed.out
