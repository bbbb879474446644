"""An objective is an estimate with bounds in each SLO window, a target and a direction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from drift_exporter.monitor.cuts import SLO_LENGTHS, Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Group, Rated
from drift_exporter.monitor.report import Rate, Row
from drift_exporter.monitor.signal import Signal
from drift_exporter.monitor.wording import formats
from drift_exporter.monitor.wording.words import plain, quoted, wrong_answers_command
from drift_exporter.stats.counts import Counts, Floats, Integers
from drift_exporter.stats.means import STANDARD_ERRORS
from drift_exporter.stats.slo import share_deviation
from drift_exporter.stats.wilson import Interval

IS_IT_LIVE = "Check that the fault is still live, since reviews come late."
_AFTER_AN_OUTAGE = (
    "Treat it as an outage of the model's service: check its last release, its load and what it calls."
)


@dataclass
class Objective(ABC):
    """Unless a subclass says otherwise, it is an amount that is best at 0 and must stay under its target."""

    frame: Frame
    name: str
    target: float | None
    """Agreement is measured even where no objective is set."""
    group: Group | Rated
    summary: str
    """A page has this title."""
    bad_where: str = field(default="", kw_only=True)
    """This `--slice` picks its bad events out of all wrong answers."""

    unit: ClassVar[str] = "value"
    """Its metrics' names end in this."""

    @abstractmethod
    def estimate(self, length: Length) -> Interval: ...

    @abstractmethod
    def finding(self, length: Length, at: int) -> str:
        """This says what was measured, such as `80% of the last 500 requests succeeded`."""

    def bounds(self, length: Length, at: int) -> tuple[str, str]:
        """This says where the truth lies, and how sure that is."""
        _, lower, upper, _ = (self.spell(part[at]) for part in self.estimates[length])
        where = f"at most {upper}" if self.room > 0 else f"at least {lower}"
        counting = self.counting(length, at)
        return f"the true {self.measure} is {where}{counting}", f"{STANDARD_ERRORS} standard errors"

    def judged(self, length: Length) -> Interval:
        """Return the estimate that is held against the target, which is usually the published one."""
        return self.estimates.get(length) or self.estimate(length)

    def counting(self, length: Length, at: int) -> str:
        """Return a clause that says how the judged estimate differs from the published one, if it does."""
        return ""

    @property
    def measure(self) -> str:
        return self.name.upper()

    @cached_property
    def estimates(self) -> dict[Length, Interval]:
        return {length: self.estimate(length) for length in SLO_LENGTHS}

    @property
    def room(self) -> float:
        """Perfection is this far from the target: above it if positive, and else below."""
        assert self.target is not None
        return -self.target

    @property
    def wrong_side(self) -> str:
        return "under" if self.room > 0 else "over"

    def compliance(self, length: Length) -> tuple[Interval, float]:
        """This puts the estimate and the target on a share's scale, where more is better and 1 is perfect."""
        assert self.target is not None
        *parts, events = self.judged(length)
        value, *bounds = ((part - self.target) / self.room for part in parts)
        return Interval(value, np.minimum(*bounds), np.maximum(*bounds), events), 0

    def deviation(self, compliance: Floats) -> Floats:
        """One event varies this much on that scale: as much as the mean, like an exponential error."""
        return 1 - compliance

    def spell(self, value: float | None) -> str:
        return formats.figure(value)

    @property
    def reference_value(self) -> float:
        return np.nan

    @property
    def against_reference(self) -> str:
        before = self.reference_value
        return f", against {self.spell(before)} in the reference" * bool(np.isfinite(before))

    @property
    def was_never_met(self) -> bool:
        return self.target is not None and (self.reference_value - self.target) * self.room < 0

    def cause(self, length: Length, at: int) -> str:
        """A page gives this cause of a breach in place of the diagnosis of agreement, if there is one."""
        return ""

    @property
    def chart(self) -> str:
        return f"{formats.capitalized(plain(self.measure))} over time"

    @property
    def action(self) -> str:
        if not self.is_of_reviews:
            return _AFTER_AN_OUTAGE
        return (
            f"{IS_IT_LIVE} If it began with a release, roll that back; if not, send the affected cases to a "
            f"person. {wrong_answers_command(self.frame.plan.name, self.bad_where)}"
        )

    @property
    def is_of_reviews(self) -> bool:
        return self.group.counted == "reviews"

    def describe(self, length: Length, at: int, interval_heading: str) -> tuple[object, Row]:
        """This gives a window's record for the JSON format, and its cells of the table."""
        value, lower, upper, events = (formats.value_at(part, at) for part in self.estimates[length])
        record = {"value": value, "lower": lower, "upper": upper, "events": round(events or 0)}
        return record, {
            "#Events": f"{events:,.0f}",
            "#Value": self.spell(value),
            "Bounds": "" if value is None else f"{self.spell(lower)} to {self.spell(upper)}",
            "#Objective": self.spell(self.target),
        }


@dataclass
class ShareObjective(Objective):
    """It is a share of good events that must stay over its target."""

    good_events: str
    key: str
    outcomes: Integers
    """Each cell of the dimension is a bad event (0), a good one (1), or none (-1)."""
    title: str = ""
    in_reference: Callable[[], float] = lambda: np.nan

    unit = "ratio"

    @property
    def room(self) -> float:
        return 1 - (self.target or 0)

    @property
    def measure(self) -> str:
        kind, _, of_class = self.name.partition(":")
        return kind + f" of {quoted(of_class)}" * bool(of_class)

    def events(self, length: Length) -> Counts:
        return self.bad_and_good(self.frame.current(self.group, self.key, length))

    def bad_and_good(self, cells: Counts) -> Counts:
        return Counts(cells.sums.reshape(*cells.sums.shape[:2], -1)).merged(self.outcomes.ravel())

    @property
    def reference_value(self) -> float:
        return self.in_reference()

    def estimate(self, length: Length) -> Interval:
        return self.frame.interval(self.events(length))

    def finding(self, length: Length, at: int) -> str:
        estimate = self.estimates[length]
        return f"{self.spell(estimate.share[at])} of the last {estimate.rows[at]:.0f} {self.good_events}"

    def bounds(self, length: Length, at: int) -> tuple[str, str]:
        _, lower, upper, _ = (self.spell(part[at]) for part in self.estimates[length])
        confidence = formats.brief_percent(self.frame.plan.thresholds.confidence)
        return f"the true share is between {lower} and {upper}", f"{confidence} confidence"

    def compliance(self, length: Length) -> tuple[Interval, float]:
        assert self.target is not None
        return self.judged(length), self.target

    def deviation(self, compliance: Floats) -> Floats:
        return share_deviation(compliance)

    def spell(self, value: float | None) -> str:
        digits = 5 if (self.target or 0) > 0.99 else 3
        return formats.UNDEFINED if value is None else formats.brief_percent(value, digits)

    @property
    def chart(self) -> str:
        return self.title or f"{self.name.capitalize()} over time"

    def describe(self, length: Length, at: int, interval_heading: str) -> tuple[object, Row]:
        rate = Rate.of(self.frame.plan, self.estimates[length], at)
        return rate, {
            "#Good": rate.fraction,
            "#Share": formats.percent(rate.share),
            interval_heading: rate.bounds,
            "#Objective": "" if self.target is None else formats.setting(self.target),
        }


class HasObjectives(Signal):
    """The objectives of this kind of signal are judged, worded, published and reported for it."""

    def objectives(self) -> Iterable[Objective]:
        raise NotImplementedError
