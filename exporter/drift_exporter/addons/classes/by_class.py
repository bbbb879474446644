"""Each class's own measures, and a finding for a class that collapses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from drift_exporter.addons.classes.classification import confusion_classes, first_compared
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
from drift_exporter.signals.periods import over_the_last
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
# A class's fall is its own only if it is this many times that of the other classes.
_TIMES_THE_OTHERS = 2
# After the classes, an axis of the confusion has two cells for other values, and then one for NULL.
_OTHER_CELLS = 2
# However wild the reference was, a fall of this much matters.
_LARGEST_LEARNED_DROP = 0.5
CLASS_QUALITY = {
    "drift_class_quality": Metric("Quality in one class, against reviews", ("measure", "class", "period"))
}


class Fall(NamedTuple):
    """The fall of each class's recall from the reference's. Its arrays are [window, class]."""

    recalled: Counts
    size: Floats
    """The fall, or 0 unless the class has fallen twice as far as the others."""
    is_sure: Flags


class Collapse(NamedTuple):
    """Where a class's collapse begins, and where it lasts. Its arrays are [window, class]."""

    begins: Flags
    lasts: Flags

    @property
    def stands(self) -> Flags:
        return self.begins | self.lasts


@once_per_plan
def measured_classes(plan: Plan) -> tuple[str, ...]:
    """Return the classes of the first compared column, or none if they are too many."""
    classes = confusion_classes(plan).get(first_compared(plan), ())
    return classes if len(classes) <= MOST_CLASSES else ()


def known_classes(plan: Plan) -> set[str]:
    """Return the reference's classes, or none if they are not all known."""
    classes = plan.binning.classes.get(first_compared(plan), ())
    return set(classes) if len(classes) <= MOST_CLASSES else set()


@dataclass(frozen=True)
class OfClass:
    """A class, as the subject of a finding."""

    name: str

    def __str__(self) -> str:
        return f"class={self.name}"


class ClassMeasures(Signal):
    """A signal that has more measures of each class."""

    is_of_one_version = True
    titles: ClassVar[Mapping[str, str]]

    def of_each_class(self) -> dict[str, dict[str, list[Floats]]]:
        """Return, by class and by measure, the reference's value and then the windows'."""
        raise NotImplementedError


def is_a_page_on_labels(finding: Finding) -> bool:
    """Return whether a finding covers those about classes, and so has to name them itself."""
    return finding.tier == "page" and finding.topic == LABELS.name


class Classes(LabelSignal, Explainer, MissedClasses):
    """The signal that measures each class by itself, and names one that collapses."""

    is_of_one_version = True
    metrics = CLASS_QUALITY | {
        "drift_class_collapsed": Metric("1 if a class's recall has surely collapsed", ("class",))
    }

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        classes = measured_classes(plan)
        if len(classes) >= FEWEST_FOR_A_COLLAPSE:
            pair = plan.agreement.pairs[0]
            yield LABELS.totals, "recalled", Cross(Categories(pair.actual, classes), Agreement((pair,)))

    @property
    def _classes(self) -> tuple[str, ...]:
        return measured_classes(self.plan)

    @property
    def _null_cell(self) -> int:
        return len(self._classes) + _OTHER_CELLS

    @cached_property
    def _confusions(self) -> list[Counts]:
        """The reference's and then the windows' [window, predicted, actual], without blank reviews."""
        return [self._without_blanks(side) for side in self.frame.sides(LABELS, self._confusion_key)]

    @property
    def _confusion_key(self) -> str:
        return f"confusion:{first_compared(self.plan)}"

    def _without_blanks(self, confusion: Counts) -> Counts:
        return Counts(confusion.sums * (np.arange(confusion.rows.shape[-1]) < self._null_cell))

    def _named(self, classes: Sequence[str]) -> list[str]:
        return self.plan.names(self.plan.agreement.pairs[0].actual, classes)

    @cached_property
    def _names(self) -> dict[int, str]:
        """The names, by place, of classes that several reviews have in the reference, or else in a window."""
        classes = self._classes
        if not classes:
            return {}
        before, now = (side.rows.max(axis=0) for side in self._confusions)
        rows = before if before.any() else now
        mentions = rows.sum(axis=0) + rows.sum(axis=1)
        is_named = (mentions >= FEWEST_ROWS_NAMED) | (len(classes) == 1)
        return {place: name for place, name in enumerate(self._named(classes)) if is_named[place]}

    @cached_property
    def _measures(self) -> dict[str, dict[str, list[Floats]]]:
        """The reference's value and then the windows', by class and by measure."""
        found: dict[str, dict[str, list[Floats]]] = {}
        if len(self._classes) > 1:
            sides = [of_each_class(side)._asdict() for side in self._confusions]
            for place, name in self._names.items():
                found[name] = {
                    key: [side[key][:, place] for side in sides] for key in ("recall", "precision", "f1")
                }
        for signal in self.frame.every(ClassMeasures):
            measured = signal.of_each_class()
            names = self._named([*measured, *self._classes])
            for name, measures in zip(names, measured.values(), strict=False):
                found.setdefault(name, {}).update(measures)
        return found

    @cached_property
    def _recalled_before(self) -> Counts:
        """The reference's reviews, as [1, class, (missed, found)]."""
        sums = self._without_blanks(self.frame.before(LABELS, self._confusion_key)).sums
        found = np.diagonal(sums, axis1=-2, axis2=-1)
        missed = sums.sum(axis=-2) - found
        return Counts(np.stack([missed, found], axis=-1))[:, : len(self._classes)]

    def _fall(self, length: Length) -> Fall:
        class_count = len(self._classes)
        before = self._recalled_before
        now = self.frame.current(LABELS.totals, "recalled", length).filled[:, :class_count]
        fall = np.nan_to_num(before.shares[..., 1] - now.shares[..., 1])
        weight = now.weight.sum(axis=-1)
        lost = fall * weight
        others_lost = lost.sum(axis=-1, keepdims=True) - lost
        others_weight = weight.sum(axis=-1, keepdims=True) - weight
        size = np.where(fall < _TIMES_THE_OTHERS * ratio(others_lost, others_weight), 0, fall)
        is_sure = p_higher(now, before) < self.thresholds.p_value / LOOKS_PER_WINDOW / class_count
        return Fall(now, size, is_sure & self.frame.has_enough_reviews[:, None])

    @cached_property
    def _falls(self) -> tuple[Fall, Fall] | None:
        """The falls in the window and in the slow window, if there are enough classes for a collapse."""
        if len(self._classes) < FEWEST_FOR_A_COLLAPSE:
            return None
        return self._fall("extended"), self._fall("slow")

    @cached_property
    def _collapse(self) -> Collapse:
        assert self._falls is not None
        recent, slow = self._falls
        least = self.thresholds["recall_drop"]
        # A rare class may be sure only over the slow window.
        is_sure = recent.is_sure | (slow.is_sure & (slow.size >= least))
        latest_size = np.where(recent.recalled.rows.any(axis=-1), recent.size, slow.size)
        half_remains = 2 * latest_size >= least
        return Collapse(
            begins=is_sure & (recent.size >= least), lasts=half_remains & (recent.is_sure | slow.is_sure)
        )

    def _collapsed_places(self, at: int) -> list[int]:
        if not self._falls:
            return []
        return [place for place in self._names if self._collapse.begins[at, place]]

    def missed_names(self, at: int) -> list[str]:
        return [self._names[place] for place in self._collapsed_places(at)]

    def findings(self) -> Iterator[Finding]:
        if not self._falls:
            return
        promised = by_class(ClassObjectives.of(self.settings.slo).recall)
        for place, name in self._names.items():
            begins = self._collapse.begins[:, place]
            lasts = self._collapse.lasts[:, place]
            if self._classes[place] not in promised and (begins | lasts).any():
                yield risk(OfClass(name), begins, Classes._fell, lasts=lasts, is_transient=True)

    def _sentence(self, place: int, at: int) -> str:
        assert self._falls is not None
        recent, slow = self._falls
        is_recent = recent.is_sure[at, place]
        fall = recent if is_recent else slow
        window = over_the_last(self.frame, LABELS, "extended" if is_recent else "slow", at)
        reviews = fall.recalled[at, place]
        before = formats.brief_percent(self._recalled_before.shares[0, place, 1])
        now = formats.brief_percent(reviews.shares[1])
        sentence = (
            f"the recall of {quoted(self._names[place])} went from {before} "
            f"to {now}, in {formats.counted(reviews.rows.sum(), 'review')} of it{window}"
        )
        if mistake := self._usual_mistake(place, at):
            sentence += f"; it is mostly taken for {quoted(mistake)}"
        return sentence

    def _usual_mistake(self, place: int, at: int) -> str | None:
        """Return the name of the answer that most of a class's missed cases got, if there is one."""
        mistaken = self._confusions[1].rows[at, :, place].copy()
        mistaken[place] = 0
        if 2 * mistaken.max() > mistaken.sum():
            names = self._names | {self._null_cell: MISSING}
            return names.get(int(mistaken.argmax()))
        return None

    def _fell(self, subject: OfClass, at: int) -> Words:
        place = next(place for place, name in self._names.items() if name == subject.name)
        summary = f"the model now misses the class {quoted(self._names[place])}"
        action = (
            "Read a few cases of that class. If this began with a release, "
            "check that it still knows the class, under the same name."
        )
        if not self._collapse.stands[at, place]:
            return Words(summary, EASING, action=action)
        return Words(
            summary, f"{self._sentence(place, at)}.", f"beyond chance{self.frame.has_lasted}", action
        )

    def notes(self, finding: Finding, at: int) -> Iterator[str]:
        if is_a_page_on_labels(finding):
            sentences = [self._sentence(place, at) for place in self._collapsed_places(at)]
            if sentences:
                yield bulleted("Classes that collapsed", sentences[:_MOST_NAMED])

    def sizes(self) -> Iterator[Size]:
        if self._falls:
            recent, _ = self._falls
            largest_sure_fall = (recent.size * recent.is_sure).max(axis=-1)
            is_healthy = self.frame[ReviewAgreement].is_healthy
            yield Size("reviews", "recall_drop", largest_sure_fall[is_healthy], ceiling=_LARGEST_LEARNED_DROP)

    def series(self) -> Iterator[Series]:
        if self._falls:
            for place, name in self._names.items():
                yield Series("drift_class_collapsed", (name,), self._collapse.begins[:, place])
        for name, measures in self._measures.items():
            for measure, sides in measures.items():
                yield from period_series("drift_class_quality", (measure, name), *sides)

    def report(self, report: Report, at: int) -> None:
        if not (self._names and self._confusions[1].rows[at].any()):
            return
        collapsed = self.missed_names(at)
        titles = {
            key: title for signal in self.frame.every(ClassMeasures) for key, title in signal.titles.items()
        }
        of_the_first_class = next(iter(self._measures.values()), {})
        shown_keys = [key for key in of_the_first_class if key != "f1"]
        for name, measures in self._measures.items():
            values = {key: [formats.value_at(side, at) for side in sides] for key, sides in measures.items()}
            row: Row = {"Class": name}
            for key in shown_keys:
                before, now = map(formats.score, values.get(key, [None, None]))
                row[f"#{titles.get(key, key.capitalize())}"] = f"{before} → {now}"
            row["Verdict"] = Cell("collapsed", "investigate") if name in collapsed else ""
            record = {key: {"reference": before, "current": now} for key, (before, now) in values.items()}
            report.add("classes", {"name": name, "collapsed": name in collapsed} | record, "Classes", row)
        self._add_matrix(report, at)

    def _places_in_trouble(self, report: Report, at: int) -> list[int]:
        """Return the places of the classes that have collapsed, or whose own objective is breached."""
        breached = {
            finding.subject.partition(":")[2] for finding in report.findings if finding.tier == "page"
        }
        return [
            place
            for place in self._names
            if self._classes[place] in breached or (self._falls and self._collapse.stands[at, place])
        ]

    def _places_to_show(self, report: Report, at: int) -> list[int]:
        """Return each class in trouble with the one it is most confused with, and then the commonest."""
        rows = self._confusions[1].rows[at]
        if len(self._names) <= _MOST_IN_A_MATRIX:
            return list(self._names)
        confused = rows + rows.T
        leading = []
        for place in self._places_in_trouble(report, at):
            others = [other for other in self._names if other != place]
            leading += [place, others[confused[place, others].argmax()]]
        leading = list(dict.fromkeys(leading))
        mentions = confused.sum(axis=0)
        commonest = sorted(self._names.keys() - leading, key=lambda place: (-mentions[place], place))
        room = max(0, _MOST_IN_A_MATRIX - len(leading))
        return leading + sorted(commonest[:room])

    def _add_matrix(self, report: Report, at: int) -> None:
        """Add a confusion matrix of the classes that matter most, with the rest together."""
        rows = self._confusions[1].rows[at]
        shown = self._places_to_show(report, at)
        groups = [shown.index(cell) if cell in shown else len(shown) for cell in range(len(rows))]
        membership = np.eye(len(shown) + 1)[groups]
        matrix = (membership.T @ rows @ membership).T.astype(int)
        names = [self._names[place] for place in shown]
        if matrix[-1].any() or matrix[:, -1].any():
            names.append(self._name_of_the_rest())
        matrix = matrix[: len(names), : len(names)]

        report.facts["confusion"] = {"classes": names, "actual_by_predicted": matrix.tolist()}
        for name, counts in zip(names, matrix, strict=True):
            cells = {f"#as {predicted}": f"{count:,}" for predicted, count in zip(names, counts, strict=True)}
            report.tables["Confusion matrix"].append({"Reviews of": name, **cells})

    def _name_of_the_rest(self) -> str:
        is_binary = self._classes == ("1",) and not PositiveClass.of(self.plan.feedback[LABELS]).positive
        return self._named(["0"])[0] if is_binary else OTHER
