"""This signal measures each class by itself, and names one that collapses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.plan import Group, Plan, once_per_plan
from drift_exporter.monitor.report import Cell, Report, Row
from drift_exporter.monitor.series import period_series
from drift_exporter.monitor.signal import Finding, LabelSignal, Lack, Metric, Series, SilentAlert, Size
from drift_exporter.monitor.timeline import Timeline
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.names import MISSING, OTHER
from drift_exporter.monitor.wording.words import EASING, Words, bulleted, quoted
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.classification import MOST_CLASSES, confusion_classes
from drift_exporter.signals.objectives import Objectives
from drift_exporter.signals.quality import TITLES
from drift_exporter.signals.scores import Scores
from drift_exporter.sources.dimensions import Agreement, Categories, Cross, Dimension
from drift_exporter.stats.categorical_bins import FEWEST_ROWS_NAMED
from drift_exporter.stats.classification import LOOKS_PER_WINDOW, by_class, pr_auc, roc_auc
from drift_exporter.stats.counts import Counts, Flags, Floats, ratio
from drift_exporter.stats.fisher import p_higher

_FEWEST_FOR_A_COLLAPSE = 3
_MOST_IN_A_MATRIX = 10
_MOST_NAMED = 3


class Fall(NamedTuple):
    """Its arrays are [window, class]."""

    recalled: Counts
    size: Floats
    """It is 0 unless the class has fallen twice as far as the others."""
    is_sure: Flags


@once_per_plan
def _classes(plan: Plan) -> tuple[str, ...]:
    """They are those of the first compared column."""
    classes = confusion_classes(plan).get(next(iter(plan.compared)), ())
    return classes if len(classes) <= MOST_CLASSES else ()


def known_classes(plan: Plan) -> set[str]:
    """It is empty where the reference's classes are not all known."""
    classes = plan.binning.classes.get(next(iter(plan.compared)), ())
    return set(classes) if len(classes) <= MOST_CLASSES else set()


class Classes(LabelSignal):
    metrics = {
        "drift_class_quality": Metric("Quality in one class, against reviews", ("measure", "class", "period"))
    }

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        if len(classes := _classes(plan)) >= _FEWEST_FOR_A_COLLAPSE:
            pair = plan.agreement.pairs[0]
            yield Group.OUTCOMES, "recalled", Cross(Categories(pair.actual, classes), Agreement((pair,)))

    @classmethod
    def problems(cls, timeline: Timeline) -> Iterator[str]:
        """A class may be too rare for the reference. It is misspelt only if another there has no column."""
        settings, seen = timeline.plan.settings, known_classes(timeline.plan)
        scored = (settings.score and settings.score.classes) or {}
        if (unknown := [name for name in scored if name not in seen]) and seen.difference(scored):
            yield (
                f"score.classes has {formats.listed(unknown)}, which no review of the reference has; "
                "spell each class as the labels do"
            )

    def silent_alerts(self) -> Iterator[SilentAlert]:
        has_many = self.settings.labels and len(_classes(self.plan)) >= _FEWEST_FOR_A_COLLAPSE
        if has_many and not self.frame[ReviewAgreement].has_reference:
            yield SilentAlert(
                Lack.REFERENCE, "QualityAtRisk for a class", "the reference has too few reviews"
            )
        for name in self.settings.slo.objectives:
            kind, _, of_class = name.partition(":")
            if of_class and kind != "mean" and (seen := known_classes(self.plan)) and of_class not in seen:
                why = "no review of the reference has that class; check its spelling"
                yield SilentAlert(Lack.REFERENCE, f"SLOBreach for {name}", why)

    @cached_property
    def _confusions(self) -> list[Counts]:
        """The reference and then the windows are [window, predicted, actual], without blank reviews."""
        sides = self.frame.sides(Group.QUALITY, f"confusion:{next(iter(self.plan.compared))}")
        return [
            Counts(side.sums * (np.arange(side.rows.shape[-1]) < len(_classes(self.plan)) + 2))
            for side in sides
        ]

    def _named(self, classes: Sequence[str]) -> list[str]:
        return self.plan.names(self.plan.agreement.pairs[0].actual, classes)

    @cached_property
    def _names(self) -> dict[int, str]:
        """Only classes that several of the reference's reviews have, or else the window's, are named."""
        if not (classes := _classes(self.plan)):
            return {}
        before, now = (side.rows.max(axis=0) for side in self._confusions)
        rows = before if before.any() else now
        is_common = (rows.sum(axis=0) + rows.sum(axis=1) >= FEWEST_ROWS_NAMED) | (len(classes) == 1)
        return {place: name for place, name in enumerate(self._named(classes)) if is_common[place]}

    @cached_property
    def _measures(self) -> dict[str, dict[str, list[Floats]]]:
        """Each class has, for each measure, the reference's value and then the windows'."""
        found: dict[str, dict[str, list[Floats]]] = {}
        if len(_classes(self.plan)) > 1:
            sides = [by_class(side)._asdict() for side in self._confusions]
            for place, name in self._names.items():
                found[name] = {
                    key: [side[key][:, place] for side in sides] for key in ("recall", "precision", "f1")
                }
        scored = list((self.settings.score and self.settings.score.classes) or ())
        for value, name in zip(scored, self._named([*scored, *_classes(self.plan)]), strict=False):
            ranked = self.frame[Scores].ranked[f"score_class:{value}"]
            found.setdefault(name, {})["roc_auc"] = [roc_auc(side).area for side in ranked]
            found[name]["pr_auc"] = list(map(pr_auc, ranked))
        return found

    @cached_property
    def _recalled_before(self) -> Counts:
        """This is [1, class, (missed, found)]."""
        sums = self._confusions[0].sums
        found = np.diagonal(sums, axis1=-2, axis2=-1)
        return Counts(np.stack([sums.sum(axis=-2) - found, found], axis=-1))[:, : len(_classes(self.plan))]

    def _fall(self, length: Length) -> Fall:
        before, classes = self._recalled_before, len(_classes(self.plan))
        now = self.frame.current(Group.OUTCOMES, "recalled", length).filled[:, :classes]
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
            if len(_classes(self.plan)) >= _FEWEST_FOR_A_COLLAPSE
            else None
        )

    @cached_property
    def _collapsed(self) -> tuple[Flags, Flags]:
        """A collapse begins, and lasts. A rare class may show it only over the slow window."""
        assert self._falls is not None
        (now, slow), least = self._falls, self.thresholds.recall_drop
        is_low = np.where(now.recalled.rows.any(axis=-1), 2 * now.size >= least, 2 * slow.size >= least)
        begins = (now.is_sure & (now.size >= least)) | (
            slow.is_sure & (slow.size >= least) & (now.size >= least)
        )
        return begins, is_low & (now.is_sure | slow.is_sure)

    def collapsed_names(self, at: int) -> list[str]:
        return [name for place, name in self._names.items() if self._falls and self._collapsed[0][at, place]]

    def review_findings(self) -> Iterator[Finding]:
        promised = self.settings.slo.by_class("recall")
        for place, name in self._names.items() if self._falls else ():
            begins, lasts = (flags[:, place] for flags in self._collapsed)
            if _classes(self.plan)[place] not in promised and (begins | lasts).any():
                yield self.frame[Objectives].risk(
                    f"class={name}", begins, Classes._fell, lasts=lasts, is_transient=True
                )

    def _sentence(self, place: int, at: int) -> str:
        assert self._falls is not None
        fall, percent = self._falls[0 if self._falls[0].is_sure[at, place] else 1], formats.brief_percent
        now, names = fall.recalled[at, place], self._names | {len(_classes(self.plan)) + 2: MISSING}
        before, reviews = self._recalled_before.shares[0, place, 1], formats.counted(now.rows.sum(), "review")
        said = (
            f"the recall of {quoted(self._names[place])} went from {percent(before)} "
            f"to {percent(now.shares[1])}, over {reviews} of it"
        )
        mistaken = self._confusions[1].rows[at, :, place] * (np.arange(len(_classes(self.plan)) + 3) != place)
        if 2 * mistaken.max() > mistaken.sum() and (usual := names.get(int(mistaken.argmax()))):
            said += f"; it is mostly taken for {quoted(usual)}"
        return said

    def _fell(self, subject: str, at: int) -> Words:
        place = next(place for place, name in self._names.items() if subject == f"class={name}")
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

    def elaborate(self, finding: Finding, words: Words, at: int, standing: set[tuple[str, str]]) -> Words:
        """A page silences the findings about classes, so it names them itself."""
        if finding.name != "SLOBreach" or not (
            self._falls and self.frame[Objectives].by_name[finding.subject].is_of_reviews
        ):
            return words
        said = [self._sentence(place, at) for place in self._names if self._collapsed[0][at, place]][
            :_MOST_NAMED
        ]
        return (
            replace(words, details=[*words.details, bulleted("Classes that collapsed", said)])
            if said
            else words
        )

    def review_sizes(self) -> Iterator[Size]:
        if self._falls:
            sure = (self._falls[0].size * self._falls[0].is_sure).max(axis=-1)
            yield Size("reviews", "recall_drop", sure[self.frame[ReviewAgreement].is_healthy])

    def series(self) -> Iterator[Series]:
        _ = self._names, self._falls  # A report needs them, and can read nothing.
        for name, measures in self._measures.items():
            for measure, sides in measures.items():
                yield from period_series("drift_class_quality", (measure, name), *sides)

    def report(self, report: Report, at: int) -> None:
        if not (self._names and self._confusions[1].rows[at].any()):
            return
        collapsed = self.collapsed_names(at)
        for name, measures in self._measures.items():
            values = {key: [formats.value_at(side, at) for side in sides] for key, sides in measures.items()}
            row: Row = {"Class": name}
            for key in (key for key in next(iter(self._measures.values())) if key != "f1"):
                before, now = map(formats.score, values.get(key, [None, None]))
                row[f"#{TITLES.get(key, key.capitalize())}"] = f"{before} → {now}"
            row["Verdict"] = Cell("collapsed", "investigate") if name in collapsed else ""
            record = {key: {"reference": before, "current": now} for key, (before, now) in values.items()}
            report.add("classes", {"name": name, "collapsed": name in collapsed} | record, "Classes", row)
        self._add_matrix(report, self._confusions[1].rows[at])

    def _add_matrix(self, report: Report, rows: Floats) -> None:
        """The commonest classes are shown, and the rest together."""
        often = rows.sum(axis=0) + rows.sum(axis=1)
        shown = sorted(sorted(self._names, key=lambda place: -often[place])[:_MOST_IN_A_MATRIX])
        merged = np.eye(len(shown) + 1)[[shown.index(n) if n in shown else -1 for n in range(len(rows))]]
        labels = self.settings.labels
        is_binary = _classes(self.plan) == ("1",) and labels and not labels.positive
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
