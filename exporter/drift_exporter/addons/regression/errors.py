"""A regression's MAE and RMSE, as indicators."""

from collections.abc import Iterator
from functools import partial

from drift_exporter.addons.regression.keys import ErrorObjectives
from drift_exporter.addons.regression.scale import ErrorScale, usual_cap
from drift_exporter.addons.regression.statistic import loss_shape
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.indicators.indicator import Indicator, Promise, Versus, Wording
from drift_exporter.indicators.measure import Measure
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.plan import Plan, compared_pairs
from drift_exporter.monitor.wording.words import quoted
from drift_exporter.signals.actions import on_wrong_answers
from drift_exporter.signals.indicators import Indicators
from drift_exporter.signals.quality import QualityIndicators
from drift_exporter.sources.dimensions import Cross, Dimension, Numbers, Pair, Residual, Squared
from drift_exporter.stats.means import CAP, TAIL_EDGES, Shape
from drift_exporter.streams import LABELS, Group

_POWERS = {"mae": 1, "rmse": 2}


def regressions(settings: MonitorSettings) -> dict[str, Pair]:
    """Return the compared columns that are numbers."""
    return {name: pair for name, pair in compared_pairs(settings).items() if pair.within is not None}


def first_regression(settings: MonitorSettings) -> str:
    """Return the column that objectives and estimates are about."""
    return next(iter(regressions(settings)))


def error_targets(settings: MonitorSettings) -> dict[str, float]:
    return {kind: target for kind, target in ErrorObjectives.of(settings.slo) if target}


def indicator_name(settings: MonitorSettings, kind: str, column: str) -> str:
    return kind if column == first_regression(settings) else f"{kind}:{column}"


def error_wording(plan: Plan, measure: str, too_bad: str) -> Wording:
    return Wording(
        measure=measure,
        events="reviews",
        too_bad=too_bad,
        action=on_wrong_answers(plan),
        if_agreement_held="Nothing that is watched explains it.",
    )


def versus_by_factor(plan: Plan, name: str) -> Versus:
    """Declare that a newer version's error matters from `error_factor` times the older one's."""
    return Versus("quality", name, lambda older, _: (plan.thresholds["error_factor"] - 1) * older)


class Errors(QualityIndicators):
    titles = {"mae": "MAE", "rmse": "RMSE"}

    @classmethod
    def is_on(cls, settings: MonitorSettings) -> bool:
        return settings.compares_numbers

    @classmethod
    def dimensions(cls, plan: Plan) -> Iterator[tuple[Group, str, Dimension]]:
        """Yield the squared residuals. The residuals themselves are counted as a column."""
        for name, pair in regressions(plan.settings).items():
            yield LABELS.detail, f"squared:{name}", Numbers(Squared(Residual(pair)), (), summed=True)

    @classmethod
    def of_columns(cls, plan: Plan) -> dict[tuple[str, str], Indicator]:
        columns = regressions(plan.settings)
        return {(kind, column): _error(plan, kind, column) for column in columns for kind in _POWERS}


def _error(plan: Plan, kind: str, column: str) -> Indicator:
    name = indicator_name(plan.settings, kind, column)
    pair = plan.compared[column]
    power = _POWERS[kind]
    largest_loss = usual_cap(plan, column) ** power / CAP ** (power - 1)
    in_reference = [f"residual:{column}"]
    if kind == "rmse":
        in_reference.append(f"squared:{column}")
    measure = kind.upper() if name == kind else f"{kind.upper()} of {quoted(column)}"
    return Indicator(
        name=name,
        stream=LABELS,
        counted={f"{kind} losses:{column}": ErrorScale.losses(pair, power, [largest_loss])},
        scale=partial(ErrorScale, power=power, largest_loss=largest_loss),
        wording=error_wording(plan, measure, "the model's errors are too large"),
        better=-1,
        versus=versus_by_factor(plan, name),
        promise=_promise(name, pair, error_targets(plan.settings).get(name)),
        reference=lambda frame: [frame.before(LABELS, key) for key in in_reference],
    )


def _promise(kind: str, pair: Pair, target: float | None) -> Promise | None:
    if target is None:
        return None
    power = _POWERS[kind]
    caps = [times * target**power for times in TAIL_EDGES]
    counted: dict[str, Dimension] = {
        kind: ErrorScale.losses(pair, power, caps),
        "answered": Cross(Numbers(pair.predicted, ()), Numbers(pair.actual, ())),
    }
    return Promise(kind, under=target, counted=counted)


def mae_of(frame: Frame, column: str) -> Measure:
    return frame[Indicators].measures[indicator_name(frame.plan.settings, "mae", column)]


def reference_shape(frame: Frame, column: str) -> Shape:
    """Return the shape of the reference's absolute errors."""
    return loss_shape(frame.before(LABELS, f"residual:{column}").filled, 1)
