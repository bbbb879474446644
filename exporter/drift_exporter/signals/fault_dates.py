"""A page on labels says when the wrong answers began, going by their predictions' times."""

import numpy as np

from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording.formats import weekday_moment
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.sources.dimensions import filled_cells
from drift_exporter.sources.tallies import select
from drift_exporter.stats.counts import Floats
from drift_exporter.stats.onset import onset
from drift_exporter.streams import LABELS


def since_when(frame: Frame, length: Length, at: int) -> str:
    """Return a line on when agreement fell to its level in this window, if it surely fell."""
    agreement = frame[ReviewAgreement]
    usual = agreement.measure.reference_at(at)
    if usual is None:
        usual = frame.plan.settings.slo.agreement
    if usual is None:
        return ""
    first_step, wrong, reviews = _by_predicted_step(frame, at)
    # Held against a rate that chance has raised, the fault's own earlier hours would pass for healthy.
    least_rate = 1 - agreement.measure.estimate(length).upper[at]
    found = onset(wrong, reviews, 1 - usual, least_rate)
    if found is None:
        return ""

    def moment(step: int) -> str:
        return weekday_moment(min((first_step + step) * frame.plan.step, frame.times[at]))

    latest = moment(found.latest + 1)
    if found.earliest is None:
        began = f"wrong answers have been this common at least since {latest} UTC."
    else:
        began = f"wrong answers became this common between {moment(found.earliest)} and {latest} UTC."
    newest = int(np.flatnonzero(wrong > 0)[-1])
    return f"Since when: {began} The newest is from about {moment(newest + 1)}."


def _by_predicted_step(frame: Frame, at: int) -> tuple[int, Floats, Floats]:
    """Count the slow window's reviews by their prediction's step.

    Return the first such step, each step's reviews that disagree, and each step's reviews in all.
    """
    plan = frame.plan
    windows = frame.rolling.windows(LABELS, "slow")
    tally = frame[ReviewAgreement].by_lag()
    has_answer = tally.cell % plan.agreement.size < filled_cells(plan.agreement)
    tally = select(tally, windows.holding(tally.key, tally.origin)[at] & has_answer)
    lag, outcome = np.divmod(tally.cell, plan.agreement.size)
    # A correction cancels a review in a later step than the one in which that came.
    arrived = np.where(tally.sums[0] > 0, tally.key, tally.origin)
    predicted = arrived - lag
    first = int(predicted.min(initial=windows.stop[at]))
    wrong = np.bincount(predicted - first, tally.sums[0] * (outcome == 0))
    reviews = np.bincount(predicted - first, tally.sums[0])
    return first, wrong.astype(np.float64), reviews.astype(np.float64)
