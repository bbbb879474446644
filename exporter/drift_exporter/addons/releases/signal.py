"""These signals say whose reference is in force, and warn of a version that has none."""

from collections.abc import Iterator
from functools import cached_property

from drift_exporter.addons.releases.choice import Choice, ChosenTimeline
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Clock, Explainer, Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.names import value_names
from drift_exporter.monitor.wording.words import Words, plain, quoted
from drift_exporter.signals.silence import UNWATCHED, what_happened
from drift_exporter.stats.counts import Flags, Floats

_ABOUT_THE_REFERENCE = ("InputDrift", "OutputDrift", "ShareShift")


def name_of(version: str | None) -> str:
    return value_names([version], in_digits=True)[0]


class OwnRows(Signal):
    """The rows that are held against the reference."""

    is_of_one_version = True

    @cached_property
    def rows(self) -> Floats:
        return self.frame.rows


class Releases(Explainer):
    clock = Clock.PRESENT
    metrics = {
        "drift_reference_version_info": Metric(
            "1, with the version whose rows are measured, and the one whose reference is used",
            ("version", "reference_version"),
        ),
        "drift_reference_version_rows": Metric("That version's rows in the window"),
    }

    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        timeline = frame.timeline
        self.choice = timeline.choice if isinstance(timeline, ChosenTimeline) else Choice(None, None)

    @property
    def _lacks_rows(self) -> Flags:
        """Where there are enough rows in all, but too few of the version that is measured."""
        return self.frame.has_enough_rows & (self.frame[OwnRows].rows < self.thresholds.min_rows)

    def findings(self) -> Iterator[Finding]:
        always = ~self.frame.never
        if self.choice.lack and self.choice.owner is None:
            yield Finding("MonitorBlind", "no_reference", always, Releases._withheld, is_transient=True)
        elif self.choice.lack:
            yield Finding("DataQuality", "reference", always, Releases._borrowed, is_transient=True)
        yield Finding("TooLittleData", "rows", self._lacks_rows, Releases._too_little)

    @property
    def _remedy(self) -> str:
        if self.choice.serving is None:
            return "Check that the service logs its predictions, each with its version."
        if self.settings.reference.file:
            return "Put that version's holdout there. It is taken up at the next refresh."
        return (
            "Once that version is known to be healthy, run `drift-exporter freeze --version` with its name. "
            "The profile is taken up at the next refresh."
        )

    def _withheld(self, _: str, at: int) -> Words:
        what = (
            f"{quoted(self.choice.lack)}, and no version that served within seven windows has a reference. "
            "Drift is not measured. The objectives are still watched."
        )
        return what_happened(self._title, what, self._remedy, UNWATCHED)

    def _borrowed(self, _: str, at: int) -> Words:
        what = (
            f"{quoted(self.choice.lack)}, so its rows are held against the reference of "
            f"{quoted(name_of(self.choice.owner))}. What the release changed on purpose may show as drift."
        )
        return Words(self._title, what, action=self._remedy, lead="What happened")

    @property
    def _title(self) -> str:
        if self.choice.serving is None:
            return "no version names a reference"
        return f"version {quoted(name_of(self.choice.serving))} has no reference"

    def _too_little(self, _: str, at: int) -> Words:
        return Words("too few rows to judge", "the version that serves most has too few to measure drift.")

    def _whose_rows(self, at: int) -> str:
        rows = formats.counted(self.frame[OwnRows].rows[at], "row")
        owner = "its own reference"
        if self.choice.lack:
            owner = f"the reference of {quoted(name_of(self.choice.owner))}, since {quoted(self.choice.lack)}"
        return f"{rows} of version {quoted(name_of(self.choice.serving))}, against {owner}."

    def notes(self, finding: Finding, at: int) -> Iterator[str]:
        if finding.name in _ABOUT_THE_REFERENCE:
            yield f"Measured on: {self._whose_rows(at)}"

    def series(self) -> Iterator[Series]:
        owner = "" if self.choice.owner is None else name_of(self.choice.owner)
        yield Series("drift_reference_version_info", (name_of(self.choice.serving), owner), 1)
        yield Series("drift_reference_version_rows", (), self.frame[OwnRows].rows)

    def report(self, report: Report, at: int) -> None:
        choice = self.choice
        rows = round(self.frame[OwnRows].rows[at])
        record = {"version": choice.serving, "reference_version": choice.owner, "rows": rows}
        report.facts["reference_version"] = record | {"lack": choice.lack or None}
        if choice.owner is None:
            return
        report.notes.append(f"Drift is measured on {plain(self._whose_rows(at))}")
        if self._lacks_rows[at]:
            report.blind.append(
                f"Drift is not measured: the window has {formats.counted(rows, 'row')} of version "
                f"{formats.isolated(name_of(choice.serving))} and needs {self.thresholds.min_rows:,}."
            )


SIGNALS = (OwnRows, Releases)
