"""This signal holds estimates to their targets, and is the only one that pages."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.report import Cell, Report, Row, Trend
from drift_exporter.monitor.series import interval_metrics, interval_series
from drift_exporter.monitor.signal import Finding, Lack, Metric, Series, Signal, SilentAlert
from drift_exporter.monitor.wording.words import EASING, Words
from drift_exporter.signals.objective import HasObjectives, Objective
from drift_exporter.stats.counts import Flags
from drift_exporter.stats.persistence import held, persisted
from drift_exporter.stats.slo import FAST_BURN, breached, fast_breached, surely_under

SLO = ("slo", "window")
READ_WRONG_ANSWERS = (
    "Run `drift-exporter report` for the weakest slices, and read a few of the answers that "
    "`drift-exporter sample --wrong` lists."
)


class Objectives(Signal):
    metrics = {
        "drift_slo_objective_ratio": Metric("The share of good events that is promised", ("slo",)),
        "drift_slo_window_seconds": Metric("Length of each window that objectives are held in", ("window",)),
        "drift_slo_events": Metric("Events that count toward the SLO", SLO),
        **interval_metrics("drift_slo", "Share of good events", "the share of good events", SLO),
        "drift_slo_objective_value": Metric("The target of an objective that is not a share", ("slo",)),
        "drift_slo_value": Metric("The measured value of an objective that is not a share", SLO),
        "drift_slo_lower_value": Metric("Lower bound of that value", SLO),
        "drift_slo_upper_value": Metric("Upper bound of that value", SLO),
        "drift_slo_limit": Metric("A window is breached when this bound is past this value", (*SLO, "bound")),
        "drift_slo_burn_rate": Metric("The shortfall as a multiple of what the objective allows", SLO),
    }

    def silent_alerts(self) -> Iterator[SilentAlert]:
        if not self.settings.slo.objectives:
            yield SilentAlert(Lack.CONFIG, "SLOBreach", "there is no slo, so nothing will ever page")
        elif not self.settings.page:
            yield SilentAlert(Lack.CONFIG, "SLOBreach on the pager", "page is false, so it goes to chat only")

    @cached_property
    def by_name(self) -> dict[str, Objective]:
        signals = (signal for signal in self.frame.signals if isinstance(signal, HasObjectives))
        return {one.name: one for signal in signals for one in signal.objectives()}

    @property
    def of_reviews(self) -> list[Objective]:
        return [one for one in self.by_name.values() if one.is_of_reviews]

    def stated(self, *, of_reviews: bool | None = None) -> list[Objective]:
        return [
            one
            for one in self.by_name.values()
            if one.target is not None and of_reviews in (None, one.is_of_reviews)
        ]

    def is_surely_missed(self, one: Objective, length: Length) -> Flags:
        return surely_under(*one.compliance(length), self.thresholds.min_reviews)

    def lack_reviews(self, objectives: list[Objective]) -> Flags:
        """Even the slow window has too few reviews for one of these objectives."""
        too_few = (one.estimates["slow"].rows < self.thresholds.min_reviews for one in objectives)
        return np.asarray(np.any([self.frame.never, *too_few], axis=0))

    def _breaches(self, *, of_reviews: bool, earlier_steps: int = 0) -> dict[str, Flags]:
        """The flags begin so many steps before this frame's, if its windows roll."""
        stated, window = self.stated(of_reviews=of_reviews), self.plan.steps_per_window
        if not (stated and self.frame.is_rolling):
            return {one.name: self.is_surely_missed(one, "main") for one in stated}
        # A window of history is enough to rule a breach out, as it usually does.
        steps = [-(-seconds // self.plan.step) for seconds in self.settings.slo_windows.values()]
        for history in (window, max(window + 1, 2 * steps[-1])):
            longer, found = Frame.along(self.frame.timeline, self.frame.times, history + earlier_steps), {}
            for one in longer[Objectives].stated(of_reviews=of_reviews):
                windows, targets = zip(*map(one.compliance, ("step", *SLO_LENGTHS)), strict=True)
                limits = targets[0], self.thresholds.min_reviews, one.deviation
                loads = longer.rolling.latest_loads(one.group.counted)
                flags = breached(
                    windows,
                    steps,
                    *limits,
                    fearing_the_worst=history == window,
                    ends_at_a_load=np.array([load is not None for load in loads]),
                )
                found[one.name] = flags[history:]
            if not any(map(np.any, found.values())):
                break
        return found

    @cached_property
    def _review_breaches(self) -> dict[str, Flags]:
        return self._breaches(
            of_reviews=True, earlier_steps=self.plan.steps_per_window + self.plan.hold_steps
        )

    @cached_property
    def _has_paged(self) -> tuple[Flags, Flags]:
        """The second flags leave out a page's first step."""
        steps = self.plan.hold_steps + self.plan.steps_per_window - 1 if self.frame.is_rolling else 1
        if not (pages := [held(flags, steps) for flags in self._review_breaches.values()]):
            return self.frame.never, self.frame.never
        paged, own = np.asarray(np.any(pages, axis=0)), slice(-len(self.frame.times), None)
        return paged[own], persisted(paged, 2)[own]

    def unless_paged(self, finding: Finding) -> Finding:
        """A warning from reviews does not count while they page, nor until the window has forgotten why.

        One that stands overlaps the page, so that its closing message can say what took its place.
        """
        has_paged, had_paged = self._has_paged
        lasts = None if finding.lasts is None else finding.lasts & ~had_paged
        return replace(finding, holds=finding.holds & ~has_paged, lasts=lasts)

    def risk(
        self, subject: str, holds: Flags, words: Callable[[Any, str, int], Words], **more: Any
    ) -> Finding:
        return self.unless_paged(Finding("QualityAtRisk", subject, holds, words, **more))

    def _page(self, name: str, flags: Flags) -> Finding:
        holds = flags[-len(self.frame.times) :]
        return Finding("SLOBreach", name, holds, Objectives._breach, must_last=False)

    def findings(self) -> Iterator[Finding]:
        return (self._page(*breach) for breach in self._breaches(of_reviews=False).items())

    def review_findings(self) -> Iterator[Finding]:
        yield from (self._page(*breach) for breach in self._review_breaches.items())
        if self.of_reviews:
            too_few = self.lack_reviews(self.of_reviews)
            yield Finding("TooLittleData", "reviews", too_few, Objectives._too_few, must_last=False)
        if burning := [self._burns(one) for one in self.stated(of_reviews=True)]:
            holds, lasts = np.any(np.array(burning), axis=0)
            if self.frame.is_rolling and lasts.any():
                # The slow window remembers a breach that has paged, and been mended, for its whole length.
                steps = self.settings.slo_windows["slow"] // self.plan.step
                for flags in self._breaches(of_reviews=True, earlier_steps=steps).values():
                    holds, lasts = (one & ~held(flags, steps)[steps:] for one in (holds, lasts))
            yield self.risk("slow_burn", holds, Objectives._slow_burn, lasts=lasts)

    def sudden_findings(self) -> Iterator[Finding]:
        """An outage does not wait for a step end."""
        for one in self.stated():
            yield self._page(one.name, fast_breached(*one.compliance("fast"), self.thresholds.min_reviews))

    def _burns(self, one: Objective) -> tuple[Flags, Flags]:
        """The slow window misses the target, unless the main one meets it and is surely better.

        That lasts while the target is within half the slow window's margin of error.
        """
        (main, target), (slow, _) = one.compliance("main"), one.compliance("slow")
        recovered = (main.share >= target) & (main.lower > slow.share)
        is_judged = (slow.rows >= self.thresholds.min_reviews) & self.frame.cut.has_slow_windows
        is_open = is_judged & ~recovered
        return is_open & (slow.share < target), is_open & (slow.share + slow.lower < 2 * target)

    def strongest_window(self, one: Objective, at: int) -> Length | None:
        """This window has the strongest evidence of a breach, if any still has."""
        missed = [length for length in self.frame.titles if self.is_surely_missed(one, length)[at]]
        return min(missed, key=lambda length: one.compliance(length)[0].upper[at], default=None)

    def _breach(self, name: str, at: int) -> Words:
        one = self.by_name[name]
        strongest = self.strongest_window(one, at)
        estimate = one.estimates[length := strongest or "main"]
        if not strongest and estimate.rows[at] < self.thresholds.min_reviews:
            what = "the objective was breached a short while ago, and too little has been measured since."
            return Words(one.summary, what, action=one.action, quality="")
        bounds, confidence = one.bounds(length, at)
        ending = (
            ", so this is not bad luck."
            if strongest
            else f". It was surely {one.wrong_side} the objective a short while ago; the page ends "
            "by itself once a recovery is as sure."
        )
        return Words(
            one.summary,
            f"{one.finding(length, at)}. The objective is {one.spell(one.target)}.",
            f"{bounds} ({confidence}{f', {length} window' * self.frame.is_rolling}){ending}",
            one.action,
            quality="",
        )

    def _too_few(self, _: str, at: int) -> Words:
        return Words("too few reviews to judge", "there are too few to say whether the model is right.")

    def _slow_burn(self, _: str, at: int) -> Words:
        said = []
        for one in self.stated(of_reviews=True):
            (scaled, target), slow = one.compliance("slow"), one.judged("slow")
            if scaled.share[at] < target:
                said.append(
                    f"{'the ' * (one.unit == 'value')}{one.measure} is "
                    f"{one.spell(slow.share[at])} over the slow window, "
                    f"against an objective of {one.spell(one.target)} "
                    f"(likely {one.spell(slow.lower[at])} to {one.spell(slow.upper[at])})"
                    f"{one.counting('slow', at)}."
                )
        what = " ".join(said) or f"quality was under its objective over the slow window. {EASING}"
        return Words(
            "quality is slipping under its objective", what, "not sure enough to page.", READ_WRONG_ANSWERS
        )

    def series(self) -> Iterator[Series]:
        for window, seconds in self.settings.slo_windows.items() if self.stated() else ():
            yield Series("drift_slo_window_seconds", (window,), seconds)
        for one in self.stated():
            yield Series(f"drift_slo_objective_{one.unit}", (one.name,), np.array(one.target, float))
            for length, estimate in one.estimates.items():
                yield Series("drift_slo_events", (one.name, length), estimate.rows)
                yield from interval_series("drift_slo", (one.name, length), estimate, one.unit)
                limit = (one.target or 0) - (FAST_BURN - 1) * one.room * (length == "fast")
                yield Series(
                    "drift_slo_limit", (one.name, length, "upper" if one.room > 0 else "lower"), limit
                )
                scaled, target = one.compliance(length)
                yield Series(
                    "drift_slo_burn_rate", (one.name, length), np.maximum(1 - scaled.share, 0) / (1 - target)
                )

    def trends(self) -> Iterator[Trend]:
        for one in self.by_name.values():
            level = "objective", one.target
            yield Trend(one.chart, "measured", one.estimate("main"), level, one.unit == "ratio")

    def report(self, report: Report, at: int) -> None:
        standing = {finding.subject for finding in report.findings if finding.name == "SLOBreach"}
        if standing and not self.settings.page:
            report.notes.append("This monitor has page: false, so the breach goes to chat only.")
        for name, one in self.by_name.items():
            windows, rows = {}, list[Row]()
            for length, title in self.frame.titles.items():
                windows[title], cells = one.describe(length, at, report.interval_heading)
                verdict = self._verdict(one, length, at, name in standing)
                rows.append({"Measure": name, "Window": title, **cells, "Verdict": verdict})
            record = {"name": name, "target": one.target, "breached": name in standing, "windows": windows}
            shares = "Agreement and objectives" if self.settings.labels else "Objectives"
            report.add("objectives", record, shares if one.unit == "ratio" else "Other objectives", *rows)

    def _verdict(self, one: Objective, length: Length, at: int, is_breached: bool) -> Cell:
        if one.target is None:
            return Cell("")
        scaled, target = one.compliance(length)
        if np.isnan(scaled.share[at]):
            return Cell("no events", "blind")
        if scaled.share[at] >= target:
            return Cell("met", "ok")
        if is_breached and scaled.upper[at] < target:
            return Cell("breached", "page")
        return Cell(one.wrong_side, "info")
