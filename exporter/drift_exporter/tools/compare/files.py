"""Two files become a report. The command and the Python function both come here."""

from collections.abc import Sequence
from contextlib import closing

from pydantic import ValidationError

from drift_exporter.addons.concept.signal import ConceptShift
from drift_exporter.addons.diagnosis.signal import Diagnostics
from drift_exporter.config.data import Database, Relation
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import Thresholds
from drift_exporter.errors import InputError
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.judge import judge
from drift_exporter.monitor.report import Report, WordedFinding
from drift_exporter.monitor.reporting import complete, word
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain, quoted
from drift_exporter.signals import signals_for
from drift_exporter.signals.columns.section import columns_in
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.columns.watched import ColumnType
from drift_exporter.signals.data_quality import DataQuality, leave_out
from drift_exporter.signals.summary import Summary
from drift_exporter.sources.connect import Connections
from drift_exporter.tools.compare import quality
from drift_exporter.tools.compare.answers import Answers
from drift_exporter.tools.compare.columns import Chosen, choose_columns
from drift_exporter.tools.compare.frames import frame_of, settings_of
from drift_exporter.tools.compare.quality_words import QualityWords, finding
from drift_exporter.tools.compare.relation import Relationship, find_concept_drift
from drift_exporter.tools.compare.request import SIDES, ArgumentError, Options, Side, blaming
from drift_exporter.tools.init.sample import take_sample

# Files are read once and to the end, so there is no busy database to spare.
_TIMEOUT = "24h"
# Files have no times, so only these signals and the types of columns apply.
_SIGNALS = Columns, DataQuality, ConceptShift, Diagnostics, Summary


def compare_files(reference: Side, current: Side, options: Options) -> Report:
    """Return the report of the current rows against the reference."""
    if options.prediction is not None and options.target is None:
        raise ArgumentError("prediction", "it needs a target, the column of right answers")
    sides = reference, current
    with closing(Connections(Database.model_validate({"timeout": _TIMEOUT}))) as connections:
        files = []
        samples = []
        for argument, side in zip(SIDES, sides, strict=True):
            with blaming(argument):
                files.append(_relation(side, options))
                samples.append(take_sample(connections.catalog(files[-1]), closed=options.named))
            if not samples[-1][0].values:
                empty = "the table has no rows" if side.table else f"{files[-1].file}: the file has no rows"
                raise ArgumentError(argument, empty)
        chosen = choose_columns(samples[0], samples[1], options)
        return _report(connections, sides, files, chosen)


def _relation(side: Side, options: Options) -> Relation:
    path = side.path if side.path.parts else side.path.absolute()
    try:
        return Relation(file=path, decimal=options.decimal, date_format=options.date_format or None)
    except ValidationError as error:
        raise InputError(f"{side.path}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def _report(
    connections: Connections, sides: Sequence[Side], files: Sequence[Relation], chosen: Chosen
) -> Report:
    answers = chosen.answers
    frame = _frame_of_drift(connections, files, chosen)
    relationship = Relationship()
    if answers:
        catalogs = map(connections.catalog, files)
        relationship = find_concept_drift(frame, catalogs, answers, chosen.possible_outputs)
    report = Report(_title(sides, files), findings=word(frame, judge(frame)))
    _describe_inputs(report, frame, sides, files, chosen)
    report.notes += filter(None, [relationship.doubt])

    if answers and answers.prediction:
        words = QualityWords(_quality(connections, files, answers), answers)
        words.judge(report)
        _complete(report, frame)
        words.describe(report)
        return report
    if answers and relationship.is_due_to_outputs:
        report.findings.insert(0, _outputs_changed(chosen.possible_outputs, answers.target))
    _complete(report, frame)
    if chosen.possible_outputs:
        likeliest = plain(quoted(chosen.possible_outputs[0]))
        report.headline += (
            f" Quality is not compared: if {likeliest} holds a model's answers, name it as the prediction."
        )
    return report


def _frame_of_drift(connections: Connections, files: Sequence[Relation], chosen: Chosen) -> Frame:
    target_alone = chosen.answers and chosen.answers._replace(prediction=None)
    sides = [
        settings_of(file, target_alone, features=chosen.features, outputs=chosen.outputs) for file in files
    ]
    return frame_of(connections, sides, _signals_for(sides[0]), chosen.vanished)


def _signals_for(settings: MonitorSettings) -> list[type[Signal]]:
    return [
        signal for signal in signals_for(settings) if signal in _SIGNALS or issubclass(signal, ColumnType)
    ]


def _quality(connections: Connections, files: Sequence[Relation], answers: Answers) -> quality.Quality:
    sides = [settings_of(file, answers) for file in files]
    return frame_of(connections, sides, quality.SIGNALS, {})[quality.Quality]


def _title(sides: Sequence[Side], files: Sequence[Relation]) -> str:
    reference, current = (
        file.file.name if file.file and not side.table else argument
        for argument, side, file in zip(SIDES, sides, files, strict=True)
    )
    return f"{current} against {reference}"


def _describe_inputs(
    report: Report, frame: Frame, sides: Sequence[Side], files: Sequence[Relation], chosen: Chosen
) -> None:
    for name, reason in chosen.left_out.items():
        leave_out(report, name, reason)
    small = []
    sizes = frame.reference.rows, frame.rows[0]
    for argument, side, file, rows in zip(SIDES, sides, files, sizes, strict=True):
        report.method[argument.title()] = f"{side.table or file.file}, {formats.counted(rows, 'row')}."
        if rows < Thresholds().min_rows:
            small.append(f"the {argument} has {formats.counted(rows, 'row')}")
    report.method["Types"] = (
        "Guessed from the reference's values. Columns are matched by name, in any letter case."
    )
    if chosen.answers and chosen.features:
        report.method["Concept drift"] = (
            "The share of rows whose target changed for alike inputs, beyond what chance would move."
        )
    if small:
        report.notes.append(
            f"Small sample: {formats.listed(small)}. PSI runs high by chance alone at this size, "
            "and a real change may be missed; go by the verdicts, which allow for chance."
        )


def _complete(report: Report, frame: Frame) -> None:
    for target in columns_in(complete(report, frame), "target"):
        if target.level:
            report.headline += f" The target has {target.verdict} ({target.moved})."


def _outputs_changed(names: Sequence[str], target: str) -> WordedFinding:
    columns = formats.listed([quoted(name) for name in names])
    return finding(
        "OutputDrift",
        "outputs",
        plain(f"the relation of {columns} to {quoted(target)} changed"),
        "the other columns give no sign that the labels did.",
    )
