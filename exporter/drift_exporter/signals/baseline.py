"""This signal says what windows are held against, and watches whether retention is deleting it."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from drift_exporter.config.values import SECONDS_IN, format_instant
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.horizon import AMBIGUOUS
from drift_exporter.monitor.plan import Plan, once_per_plan
from drift_exporter.monitor.reference.content import Reference
from drift_exporter.monitor.reference.learning import Learning
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import Words, quoted
from drift_exporter.signals.columns.series import THRESHOLD
from drift_exporter.signals.silence import UNWATCHED, what_happened
from drift_exporter.sources.dimensions import Field, Numbers
from drift_exporter.sources.requests import Rows, Steps
from drift_exporter.stats.counts import Edge, Flags

_SHRUNK_BY = 10
_KEEP_THE_REFERENCE = (
    "Run `drift-exporter freeze` while the reference's rows last, or move the reference to a later healthy "
    "period and freeze that."
)


@once_per_plan
def _settings_hash(plan: Plan) -> bytes:
    """By this the rules tell an alert that an edit ended from a recovery. A move of the data is no edit."""
    left_out: dict[str, Any] = {"reference": True}
    for stream in plan.streams:
        *outer, key = stream.path
        reduce(lambda keys, name: keys.setdefault(name, {}), outer, left_out)[key] = {"table", "file"}
    return hashlib.sha256(ascii(plan.settings.model_dump(exclude=left_out)).encode()).digest()


class Baseline(Signal):
    metrics = {
        "drift_threshold": THRESHOLD,
        "drift_reference_info": Metric("The reference's content hash and origin", ("hash", "origin")),
        "drift_settings_info": Metric("1, with a hash of the monitor's settings and reference", ("hash",)),
        "drift_reference_rows": Metric("Rows in the reference"),
    }

    @classmethod
    def learn(cls, learning: Learning, plan: Plan, reference: Reference) -> None:
        period = learning.period
        has_ended = plan.settings.reference.has_ended(learning.now)
        if period and has_ended and (oldest := _oldest_row_if_late(learning, period)):
            reference.deleted_start = (
                f"the reference starts at {format_instant(period.start)}, but the oldest prediction is from "
                f"{format_instant(oldest)}. If retention is deleting rows, run freeze while the rest last, "
                "or move the reference; if there never were any, set reference.start to that time"
            )

    @cached_property
    def is_too_small(self) -> Flags:
        """The reference is under `min_rows`, and has far fewer than today's traffic would give it."""
        frame, rows, chosen = self.frame, self.frame.reference.rows, self.settings.reference
        is_unfinished = not chosen.has_ended(frame.timeline.now)
        if chosen.profile or is_unfinished or not 0 < rows < self.thresholds.min_rows:
            return frame.never
        period = None if chosen.places else chosen.period
        seconds = period[1] - period[0] if period else self.settings.window
        steps = frame.cut.steps
        return frame.rows * seconds / ((steps.stop - steps.first) * self.plan.step) >= _SHRUNK_BY * rows

    @cached_property
    def _identity(self) -> tuple[str, bool]:
        return self.frame.timeline.reference_hash, self.frame.timeline.withholds_labels

    def findings(self) -> Iterator[Finding]:
        frame, always = self.frame, ~self.frame.never
        too_small = self.is_too_small if frame.cut.is_rolling else frame.never
        shrank = too_small | bool(frame.reference.deleted_start)
        # Where each version has its own reference, the signal that chooses among them says what is lacking.
        is_empty = bool(frame.reference.empty_part) and not frame.timeline.of_one_version
        for subject, holds, words in (
            ("ambiguous_labels", always & frame.timeline.withholds_labels, Baseline._ambiguous),
            ("no_reference", always & is_empty, Baseline._empty),
            ("reference_shrank", shrank, Baseline._shrank),
        ):
            yield Finding("MonitorBlind", subject, holds, words, is_transient=True)

    def _ambiguous(self, _: str, at: int) -> Words:
        return what_happened(
            "labels cannot be matched to their predictions",
            "most labelled ids are predicted again after their label, as in a recurring batch, so it is not "
            "known which prediction a label is about. All that rests on labels is withheld.",
            "Set `labels.horizon` to how long after its prediction a label comes, or give "
            "`predictions.id` and `labels.id` a fuller id, such as the customer and the run.",
            UNWATCHED,
        )

    def _empty(self, _: str, at: int) -> Words:
        what = (
            "the reference, or a season of it, has no rows, as when retention deletes them. Drift cannot be "
            "measured against it. The objectives are still watched."
        )
        return what_happened("the reference is empty", what, _KEEP_THE_REFERENCE)

    def _shrank(self, _: str, at: int) -> Words:
        reference = self.frame.reference
        what = (
            f"the reference ({quoted(reference.origin)}) is down to {reference.rows} rows, as when retention "
            "deletes them. With too few, drift goes unseen."
        )
        return what_happened("the reference has lost rows", what, _KEEP_THE_REFERENCE)

    def series(self) -> Iterator[Series]:
        yield Series("drift_reference_info", (self._identity[0], self.frame.reference.origin), 1)
        digest = hashlib.sha256(_settings_hash(self.plan) + self._identity[0].encode()).hexdigest()
        yield Series("drift_settings_info", (digest[:16],), 1)
        yield Series("drift_reference_rows", (), self.frame.reference.rows)
        for name, value in self.thresholds.every.items():
            yield Series("drift_threshold", (name,), value)

    def report(self, report: Report, at: int) -> None:
        settings, reference, (digest, withholds_labels) = self.settings, self.frame.reference, self._identity
        reasons = AMBIGUOUS * withholds_labels, reference.empty_part, reference.deleted_start
        report.blind += [f"{formats.capitalized(reason)}." for reason in reasons if reason]
        if not (self.plan.feedback or withholds_labels):
            report.notes.append(
                "This monitor has no labels, so it cannot say whether the model is still right."
            )
        if self.frame.cut.is_rolling:
            report.method["Reference"] = (
                f"{reference.origin}, {formats.counted(reference.rows, 'row')} (hash {digest})."
            )
            report.method["Findings"] = (
                f"Decided at step ends. One to investigate must hold at {self.thresholds.persist} in a row, "
                "and each is held for a quarter of a window after."
            )
        if weight := settings.predictions.weight:
            report.method["Weights"] = f"Shares are weighted by {weight}; counts of rows are not."
        if settings.seasons:
            report.method["Seasons"] = (
                f"The reference is mixed from the seasons ({formats.listed(list(settings.seasons))}, and "
                "ordinary times) as the window's traffic is."
            )


def _oldest_row_if_late(learning: Learning, period: Rows) -> float | None:
    """This finds a table that begins far into the period. It needs no memory of what was there."""
    source, ids, length = learning.source, learning.settings.predictions.id, period.end - period.start
    # A period often starts at the midnight before the first row.
    allowed = int(min(0.75 * length, max(SECONDS_IN["d"], length / 4)))
    if not learning.totals[period] or source.newest("predictions", period.start + allowed) is not None:
        return None
    # A table that still has row 0 or 1 began late, and has lost nothing.
    if len(ids) == 1 and 1 in source.count(period, [Numbers(Field(ids[0]), (Edge(0), Edge(2)))]).cell:
        return None
    # A batch job is silent for that long all the time.
    oldest = float(source.activity(period, None).first[0])
    lacking = int(oldest) - period.start
    until = min(learning.now, period.start + 3 * lacking)
    after = source.activity(replace(period, end=until), Steps(learning.settings.step_seconds))
    return oldest if (np.append(after.first[1:], until) - after.last).max() <= lacking / 2 else None
