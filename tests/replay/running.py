"""Commands as a user runs them, without the cost of a new process."""

import numpy as np
from typer.testing import CliRunner

from drift_exporter.cli.main import app
from drift_exporter.cli.opening import open_monitors
from drift_exporter.config.values import format_instant
from drift_exporter.monitor.chunks import step_ends
from drift_exporter.monitor.signal import TIERS
from tests.watching import DAY, MONDAY, findings_along


def day(number):
    return format_instant(MONDAY + number * DAY)


def run(*arguments, exit_code=0):
    """What it printed. A `DriftError` that ends the command is raised."""
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def messages(config, first_day, last_day):
    """For each finding that reaches a person, the times at which it stands, in days."""
    start, end = MONDAY + first_day * DAY, MONDAY + last_day * DAY
    with open_monitors(config) as (monitor,):
        ends = np.array(step_ends(int(start), int(end), monitor.settings.step_seconds))
        findings = findings_along(monitor.timeline_at(end), ends)
    heard = {key: flags for key, flags in findings.items() if flags.any() and TIERS[key[0]] != "info"}
    return {key: (ends[flags] - MONDAY) / DAY for key, flags in heard.items()}


def without_labels(monitor):
    return {key: part for key, part in monitor.items() if key not in ("labels", "slo", "slices", "score")}
