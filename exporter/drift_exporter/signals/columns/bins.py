"""Bins are found from a bounded sample of the reference's values."""

from drift_exporter.monitor.plan import compared_pairs, field_named
from drift_exporter.monitor.reference.learning import TRAINING, Learning
from drift_exporter.sources.dimensions import Residual
from drift_exporter.stats.categorical_bins import categorical_bins
from drift_exporter.stats.numeric_bins import numeric_bins


def learn_columns(learning: Learning) -> None:
    settings = learning.settings
    columns = learning.binning.columns
    watched = settings.columns
    fields = [field_named(settings, name) for name in watched]
    for rows, here in learning.by_place(fields):
        numeric = [column for column in here if watched[column.name].type == "numeric"]
        categorical = [column for column in here if watched[column.name].type == "categorical"]
        for column, values in zip(categorical, learning.values(rows, categorical), strict=True):
            columns[column.name] = categorical_bins(values, learning.totals[rows] if rows else 0)
        for column, sample in zip(numeric, learning.numbers(rows, numeric), strict=True):
            columns[column.name] = numeric_bins(sample, watched[column.name].min, watched[column.name].max)


def learn_targets(learning: Learning) -> None:
    binning = learning.binning
    for name, pair in compared_pairs(learning.settings).items():
        if pair.within is not None:
            actual, residual = learning.numbers(learning.reviewed, [pair.actual, Residual(pair)])
            binning.targets[name] = numeric_bins(actual)
            if learning.reviewed != TRAINING:  # A file's target has no prediction beside it.
                # An edge at 0 makes the MAE exact.
                binning.residuals[name] = numeric_bins(residual, minimum=0)
        elif learning.reviewed:
            answers, _ = learning.classes(pair)
            binning.targets[name] = categorical_bins(answers, answers.total())
