"""The topics that help to explain a model's quality, and are no indicator."""

from scripts.dashboards.panels import PERCENT, PLAIN
from scripts.dashboards.promql import MAIN, gauge, joined
from scripts.dashboards.topics import Topic, had, line, line_for_each

_CURRENT = 'period="current"'
# More lines than this cannot be told apart.
_MOST_FEATURES = 10
_TIMES = "suffix:×"


def _by_class(measure: str, title: str, about: str, unit: str) -> Topic:
    matchers = f'measure="{measure}"', _CURRENT
    lines = [line_for_each("class", "drift_class_quality", *matchers)]
    return Topic(title, about, unit, lines, had("drift_class_quality", *matchers))


def _measures(title: str, about: str, unit: str, measures: str) -> Topic:
    matcher = f'measure=~"{measures}"'
    lines = [line_for_each("field, measure, period", "drift_quality", matcher)]
    return Topic(title, about, unit, lines, had("drift_quality", matcher))


def _by_version() -> str:
    """Return each version's mean outputs over the other's, which puts all outputs on one scale."""
    labels = "name, version, beside"
    values = gauge("drift_version_value", 'kind="output"', by=labels)
    swapped = values
    for target, source in (("kept", "version"), ("version", "beside"), ("beside", "kept")):
        swapped = joined(swapped, target, source)
    pair = joined(f"{values} / on ({labels}) {swapped}", "pair", "version", "beside", separator=" to ")
    return joined(pair, "line", "name", "pair", separator=": ")


EXPLANATIONS = (
    Topic(
        "Agreement, against what the scores expect",
        "The expected line needs no reviews. If only the measured one falls, the model is confidently wrong.",
        PERCENT,
        [
            line("measured", gauge("drift_agreement_ratio", MAIN)),
            line("expected", gauge("drift_expected_agreement_ratio")),
        ],
        had("drift_expected_agreement_ratio"),
    ),
    Topic(
        "MAE, against what the inputs predict",
        "The expected line needs no reviews, so it moves sooner.",
        PLAIN,
        [
            line("measured", gauge("drift_quality", 'measure="mae"', _CURRENT)),
            line("expected", gauge("drift_expected_mae")),
        ],
        had("drift_expected_mae"),
    ),
    Topic(
        "Change in agreement since the reference",
        "mix: traffic moved toward easier or harder cases. rest: the same kinds of case now go differently.",
        PERCENT,
        [line_for_each("part", "drift_agreement_change_ratio")],
        had("drift_agreement_change_ratio"),
    ),
    Topic(
        "Impact of each feature on agreement",
        f"What the change in its mix alone predicts, for the {_MOST_FEATURES} that do most harm.",
        PERCENT,
        [f"bottomk({_MOST_FEATURES}, {line_for_each('feature', 'drift_impact_ratio')})"],
        had("drift_impact_ratio"),
    ),
    Topic(
        "Agreement by field",
        "Each compared column on its own. A review agrees only when all of them do.",
        PERCENT,
        [line_for_each("field", "drift_field_agreement_ratio")],
        f"count(group by (field) ({had('drift_field_agreement_ratio')})) > 1",
    ),
    _by_class("recall", "Recall by class", "How many of the cases of a class the model found.", PERCENT),
    _by_class("precision", "Precision by class", "How often each answer was right.", PERCENT),
    _by_class("roc_auc", "ROC AUC by class", "How well its probability tells a class from the rest.", PLAIN),
    _measures("Precision, recall and F1", "Measured against reviews.", PERCENT, "precision|recall|f1"),
    _measures(
        "Quality of the scores", "Measured against reviews.", PLAIN, "roc_auc|pr_auc|calibration_error"
    ),
    Topic(
        "Burn rate of each objective",
        "Its shortfall in the main window, as a multiple of what it allows. Above 1 it is missed.",
        _TIMES,
        [line_for_each("slo", "drift_slo_burn_rate", MAIN)],
        had("drift_slo_burn_rate", MAIN),
    ),
    Topic(
        "Predictions in the window, by version",
        "Choose the slice version at the top to compare their indicators.",
        PLAIN,
        [line_for_each("version", "drift_version_rows")],
        had("drift_version_rows"),
    ),
    Topic(
        "Mean outputs, one version to another",
        "Their ratio, over the hours in which both served. For a text it is of the length.",
        _TIMES,
        [_by_version()],
        had("drift_version_value", 'kind="output"'),
    ),
    Topic(
        "Predictions an hour",
        "Averaged over the window.",
        PLAIN,
        [line("predictions", f"3600 * {gauge('drift_throughput_per_second')}")],
    ),
)
