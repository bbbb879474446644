from typing import TYPE_CHECKING, Annotated

import typer

from drift_exporter.cli.options import DEFAULT_CONFIG, AtOption, ConfigOption, MonitorOption, time_option
from drift_exporter.cli.reporting import FailOnOption, FormatOption, exit_at_level, print_reports
from drift_exporter.errors import InputError

if TYPE_CHECKING:
    from drift_exporter.sources.requests import Batches, Steps


def report(
    config: ConfigOption = DEFAULT_CONFIG,
    at: AtOption = None,
    monitor: MonitorOption = None,
    windows: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="A line for each window: rows (1000), a length of time (1d), or batch."
        ),
    ] = None,
    split: Annotated[
        int | None, time_option("Compare what came before this time with what came after.")
    ] = None,
    since: Annotated[
        int | None, time_option("Where --windows and --split begin. Default: where the reference does.")
    ] = None,
    form: FormatOption = "text",
    fail_on: FailOnOption = None,
) -> None:
    """Say what changed, and whether it hurts."""
    if windows is not None and split is not None:
        raise InputError("give either --windows or --split, not both")
    if since is not None and windows is None and split is None:
        raise InputError("--since goes with --windows or --split")
    cut = None if windows in (None, "batch") else _parse_size(str(windows))

    from drift_exporter.cli.opening import Failures, now_or, open_monitors
    from drift_exporter.serve.state import State
    from drift_exporter.tools.report.past import cut_into_runs, cut_into_windows, report_of_past, split_in_two

    now, failures, reports = now_or(at), Failures(), []
    with open_monitors(config, monitor) as monitors:
        for one in monitors:
            made = None
            with failures.of(one):
                if cut is not None:
                    made = report_of_past(cut_into_windows(one, cut, since, now))
                elif windows:
                    made = report_of_past(cut_into_runs(one, since, now))
                elif split is not None:
                    made = report_of_past(split_in_two(one, split, since, now))
                else:
                    snapshot = one.refresh(now, once=True, reads_long_ago=False)
                    made = (one.with_history(snapshot) if form == "html" else snapshot).report()
            # Among others, or in a file that is read later, a monitor that failed must not go missing.
            if made or form != "text" or len(monitors) > 1:
                reports.append(
                    made or State(one.name, error=failures.last, settings=one.settings).report(None)
                )
    for made in reports:
        made.config = config
    print_reports(reports, form, lambda shown: {"monitors": shown})
    failures.exit_if_any()
    exit_at_level(reports, fail_on)


def _parse_size(text: str) -> "Batches | Steps":
    from drift_exporter.config.values import parse_whole_seconds
    from drift_exporter.sources.requests import Batches, Steps

    try:
        return Batches(int(text)) if text.isdecimal() and int(text) else Steps(parse_whole_seconds(text))
    except ValueError:
        raise InputError(
            f"--windows takes a number of rows, such as 1000, a length of time, such as 1d, "
            f"or batch; not {text!r}"
        ) from None
