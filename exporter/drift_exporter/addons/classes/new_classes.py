"""Classes that reviews have begun to use, and that the reference lacks."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.addons.classes.by_class import CLASS_QUALITY, OfClass, is_a_page_on_labels, known_classes
from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.findings import Finding
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.signal import Explainer, LabelSignal, Series
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import EASING, Words, bulleted, quoted
from drift_exporter.signals.agreement import ReviewAgreement, risk
from drift_exporter.signals.grouping import largest
from drift_exporter.signals.periods import over_the_last
from drift_exporter.signals.roles import MissedClasses
from drift_exporter.sources.dimensions import Agreement, Categories, Dimension
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.counts import Counts, Flags
from drift_exporter.stats.fisher import p_higher
from drift_exporter.stats.persistence import LOOKS_PER_WINDOW
from drift_exporter.streams import LABELS, Group

_MOST_PUBLISHED = 10
_MOST_IN_A_PAGE = 3


class NewClass(NamedTuple):
    """A class that the reference lacks, and how well the model finds it."""

    name: str
    recalled: Counts
    """Its reviews, as [window, (missed, found)]. A window in which it is not shown has none."""
    is_missed: Flags
    """Where it is surely commoner than in the reference, with a recall far under the agreement there."""
    is_recent: Flags
    """Where those reviews are the window's own, and not the slow window's."""

    def sentence(self, frame: Frame, at: int) -> str:
        reviews = self.recalled[at]
        window = over_the_last(frame, LABELS, "extended" if self.is_recent[at] else "slow", at)
        return (
            f"{formats.counted(reviews.rows.sum(), 'review')}{window} have the class {quoted(self.name)}, "
            f"which the reference lacks; its recall is {formats.brief_percent(reviews.shares[1])}"
        )


class NewClasses(LabelSignal, Explainer, MissedClasses):
    metrics = CLASS_QUALITY

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        if classes := known_classes(plan):
            actual = plan.agreement.pairs[0].actual
            yield LABELS.totals, "new class", Categories(actual, (), tuple(sorted(classes)))

    def _by_value(self, length: Length) -> dict[str, Counts]:
        """Count each new class's reviews. They are grouped only where some have a new class at all."""
        cells = self.frame.current(LABELS.totals, "new class", length)
        assert isinstance(cells.dimension, Categories)
        if (cells.rows[:, cells.dimension.unseen] < FEWEST_ROWS_NAMED).all():
            return {}
        pair = self.plan.agreement.pairs[0]
        values, counts = self.frame.cut.grouped(LABELS, pair.actual, Agreement((pair,)), length)
        known = {None, *known_classes(self.plan)}
        return {str(value): counts[:, place, :2] for place, value in enumerate(values) if value not in known}

    def _all_reviews(self, length: Length) -> Counts:
        return self.frame.current(LABELS.totals, "new class", length).filled.sum(-1)

    def _is_surely_new(self, recalled: Counts, length: Length) -> Flags:
        """Return where a class is too common to be missing from the reference by chance."""
        own = recalled.sum(-1).sums
        now = Counts(np.stack([self._all_reviews(length).sums - own, own], axis=-1))
        before = Counts.of([[self.frame[ReviewAgreement].reference.rows[0], 0]])
        return p_higher(before, now) < self.thresholds.p_value / LOOKS_PER_WINDOW

    @cached_property
    def _found(self) -> list[NewClass]:
        """The new classes that are shown in any window."""
        if not known_classes(self.plan):
            return []
        recent = self._by_value("extended")
        slow = self._by_value("slow")
        no_reviews = Counts.of(np.zeros((len(self.frame.times), 2)))
        values = sorted(recent.keys() | slow.keys())
        names = self.plan.names(self.plan.agreement.pairs[0].actual, [*values, *known_classes(self.plan)])
        found = [
            self._measured(name, recent.get(value, no_reviews), slow.get(value, no_reviews))
            for value, name in zip(values, names, strict=False)
        ]
        reviews = [new.recalled.rows.sum(axis=-1) for new in found]
        sizes = np.reshape(reviews, (len(found), len(self.frame.times)))
        is_shown = largest(sizes.T, _MOST_PUBLISHED).T & (sizes >= FEWEST_ROWS_NAMED)
        return [
            new._replace(recalled=Counts(new.recalled.sums * shown[:, None]), is_missed=new.is_missed & shown)
            for new, shown in zip(found, is_shown, strict=True)
            if shown.any()
        ]

    def _measured(self, name: str, recent: Counts, slow: Counts) -> NewClass:
        """Measure a class in the window, or in the slow window where it has too few reviews there."""
        recent_reviews = recent.rows.sum(axis=-1)
        is_recent = recent_reviews >= FEWEST_ROWS_NAMED
        recalled = Counts(np.where(is_recent[:, None], recent.sums, slow.sums))
        is_new = self._is_surely_new(recent, "extended") | self._is_surely_new(slow, "slow")
        least_fall = self.frame[ReviewAgreement].reference.value - self.frame.interval(recalled).upper
        is_far_under = least_fall >= self.thresholds["recall_drop"]
        is_missed = is_new & (recent_reviews > 0) & is_far_under
        return NewClass(name, recalled, is_missed & self.frame.has_enough_reviews, is_recent)

    def missed_names(self, at: int) -> list[str]:
        return [new.name for new in self._found if new.is_missed[at]]

    def findings(self) -> Iterator[Finding]:
        for new in self._found:
            if new.is_missed.any():
                yield risk(OfClass(new.name), new.is_missed, NewClasses._words, is_transient=True)

    def _words(self, subject: OfClass, at: int) -> Words:
        name = subject.name
        sentences = (
            new.sentence(self.frame, at) for new in self._found if new.name == name and new.is_missed[at]
        )
        sentence = next(sentences, None)
        return Words(
            f"the model misses the new class {quoted(name)}",
            f"{sentence}." if sentence else EASING,
            f"beyond chance{self.frame.has_lasted}" if sentence else "",
            "Ask the reviewers whether the class is new, or a new name for an old one. "
            "The model needs to learn a new class; a new name needs `sql` under labels.compare.",
        )

    def notes(self, finding: Finding, at: int) -> Iterator[str]:
        if is_a_page_on_labels(finding):
            sentences = [new.sentence(self.frame, at) for new in self._found if new.is_missed[at]]
            if sentences:
                yield bulleted("New classes", sentences[:_MOST_IN_A_PAGE])

    def series(self) -> Iterator[Series]:
        for new in self._found:
            yield Series("drift_class_quality", ("recall", new.name, "current"), new.recalled.shares[:, 1])

    def report(self, report: Report, at: int) -> None:
        for new in self._found:
            recall = formats.value_at(new.recalled.shares[:, 1], at)
            if recall is None:
                continue
            is_missed = bool(new.is_missed[at])
            row: Row = {
                "Class": new.name,
                "#Reviews": f"{new.recalled.rows[at].sum():,.0f}",
                "#Recall": formats.score(recall),
                "Verdict": Cell("missed", "investigate") if is_missed else "",
            }
            sides = {"reference": None, "current": recall}
            record = {"name": new.name, "collapsed": is_missed, "recall": sides}
            report.add("classes", record, "New classes", row)
