"""This signal shows what is muted. The judge keeps that from opening an investigation."""

from collections.abc import Iterator

import numpy as np

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import format_instant
from drift_exporter.monitor.conditions import is_heard, stated_mutes
from drift_exporter.monitor.report import Report
from drift_exporter.monitor.signal import Metric, Series, Signal
from drift_exporter.monitor.wording import formats


class Mutes(Signal):
    metrics = {
        "drift_muted_until_timestamp_seconds": Metric(
            "When the mute of a column or a share ends, while it lasts", ("kind", "name", "reason")
        )
    }

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return bool(stated_mutes(settings))

    def series(self) -> Iterator[Series]:
        for mutable, mute in stated_mutes(self.settings).items():
            until = np.where(is_heard(self.frame, mutable), np.nan, mute.until)
            yield Series("drift_muted_until_timestamp_seconds", (*mutable, mute.reason), until)

    def report(self, report: Report, at: int) -> None:
        for mutable, mute in stated_mutes(self.settings).items():
            if not is_heard(self.frame, mutable)[at]:
                record = mutable._asdict() | {"until": format_instant(mute.until), "reason": mute.reason}
                report.facts.setdefault("mutes", []).append(record)
                report.notes.append(
                    f"The {mutable.kind} {formats.isolated(mutable.name)} is muted until "
                    f"{formats.moment(mute.until)} UTC: {mute.reason.rstrip('.')}."
                )
