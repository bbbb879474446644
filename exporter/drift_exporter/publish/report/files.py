"""The report of one file against another."""

from dataclasses import replace

from drift_exporter.config.thresholds import Thresholds
from drift_exporter.monitor.comparing import FileComparison
from drift_exporter.publish.report import measures, words
from drift_exporter.publish.report.model import LeftOut, Report
from drift_exporter.publish.report.past import standing
from drift_exporter.publish.report.verdicts import judged


def report_of_files(files: FileComparison) -> Report:
    comparison, drift = files.comparison, files.comparison.drift
    rows = {"Reference": round(drift.reference["rows"].rows.sum()), "Current": round(drift.rows[0])}
    paths = {"Reference": files.reference, "Current": files.current}
    method = {side: f"{paths[side]}, {words.counted(rows[side], 'row')}." for side in rows}
    method["Types"] = "Guessed from the reference's values. Columns are matched by name, in any letter case."
    if comparison.quality:
        method["Concept drift"] = (
            "The share of rows whose target changed within a feature's bins, beyond what chance would move."
        )
    notes = []
    if small := [
        f"the {side.lower()} has {words.counted(n, 'row')}"
        for side, n in rows.items()
        if n < Thresholds().min_rows
    ]:
        notes.append(
            f"Small sample: {words.listed(small)}. PSI runs high by chance alone at this size, "
            "and a real change may be missed; go by the verdicts, which allow for chance."
        )
    report = Report(
        f"{files.current.name} against {files.reference.name}",
        notes=notes,
        reference_rows=rows["Reference"],
        left_out=[
            *(
                LeftOut(name, reason, "inputs" if name in comparison.vanished else None)
                for name, reason in files.left_out.items()
            ),
            *measures.unreadable(drift.plan),
        ],
        method=method | measures.thresholds(drift.plan, reviewed=False),
    )
    report = measures.measured(report, drift, comparison.quality, 0, reviewed=False)
    report = judged(report, standing(comparison, 0), comparison.diagnosis, 0)
    for target in report.targets:
        if target.level:
            return replace(
                report, headline=f"{report.headline} The target has {target.verdict} ({target.moved})."
            )
    return report
