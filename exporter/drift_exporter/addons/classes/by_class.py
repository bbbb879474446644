"""This signal measures each class by itself, and names one that collapses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from drift_exporter.addons.classes.classification import confusion_classes
from drift_exporter.addons.classes.keys import ClassObjectives, PositiveClass, by_class
from drift_exporter.addons.classes.statistic import of_each_class
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.plan import Plan, once_per_plan
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.series import period_series
from drift_exporter.monitor.signal import Explainer, LabelSignal, Metric, Series, Signal, Size
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.names import MISSING, OTHER
from drift_exporter.monitor.wording.words import EASING, Words, bulleted, quoted
from drift_exporter.signals.agreement import MOST_CLASSES, ReviewAgreement, risk
from drift_exporter.signals.roles import MissedClasses
from drift_exporter.sources.dimensions import Agreement, Categories, Cross, Dimension
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.fisher import p_higher
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW
from drift_exporter.streams import LABELS, Group

FEWEST_FOR_A_COLLAPSE = 3
_MOST_IN_A_MATRIX = 10
_MOST_NAMED = 3
# However wild the reference was, a fall of this much matters.
_LARGEST_LEARNED_DROP = 0.5
CLASS_QUALITY = {
    "drift_class_quality": Metric("Quality in one class, against reviews", ("measure", "class", "period"))
}


class Fall(NamedTuple):
    """Its arrays are [window, class]."""

    recalled: Counts
    size: Floats
    """It is 0 unless the class has fallen twice as far as the others."""
    is_sure: Flags


@once_per_plan
def measured_classes(plan: Plan) -> tuple[str, ...]:
    """They are those of the first compared column."""
    classes = confusion_classes(plan).get(next(iter(plan.compared)), ())
    return classes if len(classes) <= MOST_CLASSES else ()


def known_classes(plan: Plan) -> set[str]:
    """It is empty where the reference's classes are not all known."""
    classes = plan.binning.classes.get(next(iter(plan.compared)), ())
    return set(classes) if len(classes) <= MOST_CLASSES else set()


@dataclass(frozen=True)
class OfClass:
    """A class, as the subject of a finding."""

    name: str

    def __str__(self) -> str:
        return f"class={self.name}"


class ClassMeasures(Signal):
    """A signal that has more measures of each class."""

    titles: ClassVar[Mapping[str, str]]

    def of_each_class(self) -> dict[str, dict[str, list[Floats]]]:
        """Return, by class and by measure, the reference's value and then the windows'."""
        raise NotImplementedError


def is_a_page_on_labels(finding: Finding) -> bool:
    """Such a page covers the findings about classes, so it names them itself."""
    return finding.tier == "page" and finding.topic == LABELS.name


class Classes(LabelSignal, Explainer, MissedClasses):
    metrics = CLASS_QUALITY | {
        "drift_class_collapsed": Metric("1 if a class's recall has surely collapsed", ("class",))
    }

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        if len(classes := measured_classes(plan)) >= FEWEST_FOR_A_COLLAPSE:
            pair = plan.agreement.pairs[0]
            yield LABELS.totals, "recalled", Cross(Categories(pair.actual, classes), Agreement((pair,)))

    @cached_property
    def _confusions(self) -> list[Counts]:
        """The reference and then the windows are [window, predicted, actual], without blank reviews."""
        sides = self.frame.sides(LABELS, f"confusion:{next(iter(self.plan.compared))}")
        return [
            Counts(side.sums * (np.arange(side.rows.shape[-1]) < len(measured_classes(self.plan)) + 2))
            for side in sides
        ]

    def _named(self, classes: Sequence[str]) -> list[str]:
        return self.plan.names(self.plan.agreement.pairs[0].actual, classes)

    @cached_property
    def _names(self) -> dict[int, str]:
        """Only classes that several of the reference's reviews have, or else the window's, are named."""
        if not (classes := measured_classes(self.plan)):
            return {}
        before, now = (side.rows.max(axis=0) for side in self._confusions)
        rows = before if before.any() else now
        is_common = (rows.sum(axis=0) + rows.sum(axis=1) >= FEWEST_ROWS_NAMED) | (len(classes) == 1)
        return {place: name for place, name in enumerate(self._named(classes)) if is_common[place]}

    @cached_property
    def _measures(self) -> dict[str, dict[str, list[Floats]]]:
        """Each class has, for each measure, the reference's value and then the windows'."""
        found: dict[str, dict[str, list[Floats]]] = {}
        if len(measured_classes(self.plan)) > 1:
            sides = [of_each_class(side)._asdict() for side in self._confusions]
            for place, name in self._names.items():
                found[name] = {
                    key: [side[key][:, place] for side in sides] for key in ("recall", "precision", "f1")
                }
        for more in self.frame.every(ClassMeasures):
            measured = more.of_each_class()
            names = self._named([*measured, *measured_classes(self.plan)])
            for name, measures in zip(names, measured.values(), strict=False):
                found.setdefault(name, {}).update(measures)
        return found

    @cached_property
    def _recalled_before(self) -> Counts:
        """This is [1, class, (missed, found)]."""
        sums = self._confusions[0].sums
        found = np.diagonal(sums, axis1=-2, axis2=-1)
        return Counts(np.stack([sums.sum(axis=-2) - found, found], axis=-1))[
            :, : len(measured_classes(self.plan))
        ]

    def _fall(self, length: Length) -> Fall:
        before, classes = self._recalled_before, len(measured_classes(self.plan))
        now = self.frame.current(LABELS.totals, "recalled", length).filled[:, :classes]
        fall, weight = np.nan_to_num(before.shares[..., 1] - now.shares[..., 1]), now.weight.sum(axis=-1)
        lost = fall * weight
        of_others = ratio(
            lost.sum(axis=-1, keepdims=True) - lost, weight.sum(axis=-1, keepdims=True) - weight
        )
        size = np.where(fall < 2 * of_others, 0, fall)
        is_sure = p_higher(now, before) < self.thresholds.p_value / LOOKS_PER_WINDOW / classes
        return Fall(now, size, is_sure & self.frame.has_enough_reviews[:, None])

    @cached_property
    def _falls(self) -> tuple[Fall, Fall] | None:
        return (
            (self._fall("extended"), self._fall("slow"))
            if len(measured_classes(self.plan)) >= FEWEST_FOR_A_COLLAPSE
            else None
        )

    @cached_property
    def _collapsed(self) -> tuple[Flags, Flags]:
        """A collapse begins, and lasts. A rare class may show it only over the slow window."""
        assert self._falls is not None
        (now, slow), least = self._falls, self.thresholds["recall_drop"]
        is_low = np.where(now.recalled.rows.any(axis=-1), 2 * now.size >= least, 2 * slow.size >= least)
        begins = (now.is_sure & (now.size >= least)) | (
            slow.is_sure & (slow.size >= least) & (now.size >= least)
        )
        return begins, is_low & (now.is_sure | slow.is_sure)

    def missed_names(self, at: int) -> list[str]:
        return [name for place, name in self._names.items() if self._falls and self._collapsed[0][at, place]]

    def findings(self) -> Iterator[Finding]:
        promised = by_class(ClassObjectives.of(self.settings.slo).recall)
        for place, name in self._names.items() if self._falls else ():
            begins, lasts = (flags[:, place] for flags in self._collapsed)
            if measured_classes(self.plan)[place] not in promised and (begins | lasts).any():
                yield risk(OfClass(name), begins, Classes._fell, lasts=lasts, is_transient=True)

    def _sentence(self, place: int, at: int) -> str:
        assert self._falls is not None
        fall, percent = self._falls[0 if self._falls[0].is_sure[at, place] else 1], formats.brief_percent
        now, names = fall.recalled[at, place], self._names | {len(measured_classes(self.plan)) + 2: MISSING}
        before, reviews = self._recalled_before.shares[0, place, 1], formats.counted(now.rows.sum(), "review")
        said = (
            f"the recall of {quoted(self._names[place])} went from {percent(before)} "
            f"to {percent(now.shares[1])}, over {reviews} of it"
        )
        mistaken = self._confusions[1].rows[at, :, place] * (
            np.arange(len(measured_classes(self.plan)) + 3) != place
        )
        if 2 * mistaken.max() > mistaken.sum() and (usual := names.get(int(mistaken.argmax()))):
            said += f"; it is mostly taken for {quoted(usual)}"
        return said

    def _fell(self, subject: OfClass, at: int) -> Words:
        place = next(place for place, name in self._names.items() if name == subject.name)
        summary = f"the model now misses the class {quoted(self._names[place])}"
        action = (
            "Read a few cases of that class. If this began with a release, "
            "check that it still knows the class, under the same name."
        )
        if not np.any(self._collapsed, axis=0)[at, place]:
            return Words(summary, EASING, action=action)
        return Words(
            summary, f"{self._sentence(place, at)}.", f"beyond chance{self.frame.has_lasted}", action
        )

    def notes(self, finding: Finding, at: int) -> Iterator[str]:
        if is_a_page_on_labels(finding) and self._falls:
            said = [self._sentence(place, at) for place in self._names if self._collapsed[0][at, place]]
            if said:
                yield bulleted("Classes that collapsed", said[:_MOST_NAMED])

    def sizes(self) -> Iterator[Size]:
        if self._falls:
            sure = (self._falls[0].size * self._falls[0].is_sure).max(axis=-1)
            yield Size(
                "reviews",
                "recall_drop",
                sure[self.frame[ReviewAgreement].is_healthy],
                ceiling=_LARGEST_LEARNED_DROP,
            )

    def series(self) -> Iterator[Series]:
        for place, name in self._names.items() if self._falls else ():
            yield Series("drift_class_collapsed", (name,), self._collapsed[0][:, place])
        for name, measures in self._measures.items():
            for measure, sides in measures.items():
                yield from period_series("drift_class_quality", (measure, name), *sides)

    def report(self, report: Report, at: int) -> None:
        if not (self._names and self._confusions[1].rows[at].any()):
            return
        collapsed = self.missed_names(at)
        titles = {
            key: title for more in self.frame.every(ClassMeasures) for key, title in more.titles.items()
        }
        for name, measures in self._measures.items():
            values = {key: [formats.value_at(side, at) for side in sides] for key, sides in measures.items()}
            row: Row = {"Class": name}
            for key in (key for key in next(iter(self._measures.values())) if key != "f1"):
                before, now = map(formats.score, values.get(key, [None, None]))
                row[f"#{titles.get(key, key.capitalize())}"] = f"{before} → {now}"
            row["Verdict"] = Cell("collapsed", "investigate") if name in collapsed else ""
            record = {key: {"reference": before, "current": now} for key, (before, now) in values.items()}
            report.add("classes", {"name": name, "collapsed": name in collapsed} | record, "Classes", row)
        self._add_matrix(report, self._confusions[1].rows[at])

    def _add_matrix(self, report: Report, rows: Floats) -> None:
        """The commonest classes are shown, and the rest together."""
        often = rows.sum(axis=0) + rows.sum(axis=1)
        shown = sorted(sorted(self._names, key=lambda place: -often[place])[:_MOST_IN_A_MATRIX])
        merged = np.eye(len(shown) + 1)[[shown.index(n) if n in shown else -1 for n in range(len(rows))]]
        is_binary = (
            measured_classes(self.plan) == ("1",)
            and not PositiveClass.of(self.plan.feedback[LABELS]).positive
        )
        rest = self._named(["0"])[0] if is_binary else OTHER
        names, matrix = [*map(self._names.__getitem__, shown), rest], (merged.T @ rows @ merged).T.astype(int)
        kept = len(shown) + bool(matrix[-1].any() or matrix[:, -1].any())
        report.facts["confusion"] = {
            "classes": names[:kept],
            "actual_by_predicted": matrix[:kept, :kept].tolist(),
        }
        for name, counts in zip(names[:kept], matrix, strict=False):
            cells = {
                f"#as {predicted}": f"{count:,}"
                for predicted, count in zip(names[:kept], counts, strict=False)
            }
            report.tables["Confusion matrix"].append({"Reviews of": name, **cells})
