"""What is counted for a monitor, given its config and its bins."""

from collections.abc import Collection, Mapping
from functools import cached_property

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.values import SECONDS_IN
from drift_exporter.config.watched import Column
from drift_exporter.errors import InputError
from drift_exporter.monitor.fields import Fields
from drift_exporter.monitor.layout import Layout
from drift_exporter.monitor.limits import in_force
from drift_exporter.monitor.own_measures import import_measures
from drift_exporter.monitor.reference import Binning, Bins
from drift_exporter.monitor.watched import Role, Watched
from drift_exporter.sources import dimensions as by
from drift_exporter.sources.dimensions import Dimension, Field
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Edge
from drift_exporter.stats.numeric_bins import log_edges

ARRIVAL_SLOTS = 360
DELAY_EDGES = log_edges(1, 1000 * SECONDS_IN["d"], 20)
_MOST_CONCEPT_CLASSES = 12


class Plan:
    def __init__(
        self,
        settings: MonitorSettings,
        binning: Binning,
        limits: Mapping[str, float] | None = None,
        unusable: Collection[Field] = (),
    ) -> None:
        self.settings, self.binning, self.limits, self.unusable = settings, binning, limits or {}, unusable
        self.fields = Fields(settings)
        self.thresholds = in_force(settings.thresholds, self.limits, "reviews", settings.thresholds)
        self.step = settings.step_seconds
        self.steps_per_window = -(-settings.window // self.step)
        self.agreement = by.Agreement(tuple(self.fields.compared.values()))
        self.measures = import_measures(settings.measures)

    @cached_property
    def columns(self) -> list[Watched]:
        """Inputs, then outputs, the unusable too."""
        features, outputs = self.settings.features, self.settings.outputs
        top = max((column.importance or 0 for column in features.values()), default=0)
        return [
            *(self._watched(name, "input", column, top) for name, column in features.items()),
            *(self._watched(name, "output", column, 0) for name, column in outputs.items()),
        ]

    def _watched(self, name: str, role: Role, column: Column, top_importance: float) -> Watched:
        key, field = f"column:{name}", self.fields.columns[name]
        unranked = column.importance is None or not top_importance
        return Watched(
            name,
            role,
            column.group or f"{role}s",
            key,
            field,
            None if field in self.unusable else self.binning.columns.get(name),
            in_force(self.thresholds, self.limits, key, column.thresholds),
            1.0 if unranked else (column.importance or 0) / top_importance,
            column.min,
            column.max,
        )

    @cached_property
    def binned(self) -> list[Watched]:
        return [column for column in self.columns if column.bins is not None]

    @cached_property
    def embedded(self) -> list[Watched]:
        known = self.binning.embeddings
        return [one for one in self.columns if one.name in known and one.quantity not in self.unusable]

    @cached_property
    def unreadable(self) -> list[tuple[str, str, str]]:
        """The role, group and name of whatever is watched and cannot be measured."""
        usable = {column.name for column in [*self.binned, *self.embedded]}
        columns = set(self.fields.columns.values())
        others = [
            need for need in self.fields.needs() if need.field in self.unusable and need.field not in columns
        ]
        return [
            *(
                (column.role, column.group, column.name)
                for column in self.columns
                if column.name not in usable
            ),
            *dict.fromkeys(("other", need.purpose, need.field.name) for need in others),
        ]

    @cached_property
    def features(self) -> list[Watched]:
        return [column for column in self.binned if column.role == "input"]

    @cached_property
    def targets(self) -> list[Watched]:
        """The labels themselves, and a regression's residuals."""
        found: dict[str, Watched] = {}
        for name, pair in self.fields.compared.items():
            parts: list[tuple[str, str, by.Quantity, Bins | None]] = [
                (pair.actual.name, "target", pair.actual, self.binning.targets.get(name)),
                (
                    f"{pair.actual.name}_residual",
                    "residual",
                    by.Residual(pair),
                    self.binning.residuals.get(name),
                ),
            ]
            for title, kind, quantity, bins in parts:
                if bins is not None:
                    unique = f"{title}_for_{name}" if title in found else title
                    key = f"{kind}:{name}"
                    found[unique] = Watched(unique, "target", "targets", key, quantity, bins, self.thresholds)
        return list(found.values())

    @cached_property
    def positive(self) -> str | None:
        """The class that precision and recall are about, in the first compared column."""
        labels, score, slo = self.settings.labels, self.settings.score, self.settings.slo
        if labels is None:
            return None
        classes = set(self.binning.classes.get(next(iter(labels.compare)), ()))
        recorded = classes - {labels.absent.value} if labels.absent else set()
        stated = labels.positive or (score.positive if score else None)
        if stated is not None or len(recorded) == 1:
            return stated or recorded.pop()
        if classes <= {"0", "1"}:
            return "1"
        if slo.recall or slo.precision:
            raise InputError(
                "slo.recall and slo.precision need labels.positive, the class that they are about"
            )
        return None

    @cached_property
    def predictions(self) -> Layout:
        named: dict[str, Dimension] = {"rows": by.Everything()}
        named |= {column.key: column.dimension() for column in self.binned}
        named |= {column.key: by.Categories(self.fields.columns[column.name], ()) for column in self.embedded}
        named |= {f"share:{name}": by.Condition(field) for name, field in self.fields.shares.items()}
        named |= {
            f"challenger:{name}": by.Agreement((pair,)) for name, pair in self.fields.challengers.items()
        }
        if self.fields.score and self.binning.score:
            named["score"] = by.Numbers(self.fields.score, self.binning.score.edges)
        return Layout(named)

    @cached_property
    def service(self) -> Layout:
        """Apart from the predictions, since its SLOs look seven windows back."""
        named: dict[str, Dimension] = {}
        if self.fields.error:
            named["error"] = by.Condition(self.fields.error)
        if self.fields.latency and self.settings.service.latency:
            unit = SECONDS_IN[self.settings.service.latency.unit]
            named["latency"] = by.Numbers(self.fields.latency, log_edges(1e-5 / unit, 1e4 / unit, 30), True)
            if self.settings.slo.latency:
                limit = Edge(round(self.settings.slo.latency.under / unit, 9))
                named["late"] = by.Numbers(self.fields.latency, (limit,))
        return Layout(named)

    @cached_property
    def outcomes(self) -> Layout:
        """The few counts of reviews that are needed far back."""
        assert self.settings.labels is not None
        named: dict[str, Dimension] = {"agreement": self.agreement}
        if (self.settings.slo.recall or self.settings.slo.precision) and self.positive:
            named["positive"] = _confusion(self.agreement.pairs[0], (self.positive,))
        absent = self.settings.labels.absent
        longest_delay = max(self.settings.labels.longest_delay, absent.after if absent else 0)
        named["arrival"] = by.Cross(by.Arrival(ARRIVAL_SLOTS), self.agreement)
        named["lag"] = by.Cross(by.Lag(longest_delay // self.step + 2), self.agreement)
        return Layout(named)

    @cached_property
    def quality(self) -> Layout:
        """The many counts of reviews that explain a window's agreement."""
        named: dict[str, Dimension] = {"agreement": self.agreement}
        named["delay"] = by.Numbers(by.Delay(), DELAY_EDGES, summed=True)
        named |= {target.key: target.dimension() for target in self.targets}
        for name, pair in self.fields.compared.items():
            named[f"field:{name}"] = by.Agreement((pair,))
            if pair.within is not None:
                named[f"squared:{name}"] = by.Numbers(by.Residual(pair, squared=True), (), summed=True)
            elif classes := self.classes(name):
                named[f"confusion:{name}"] = _confusion(pair, classes)
            answer = by.Cross(self._answer(name, pair), self.agreement)
            for feature in self.features:
                named[self.answers_key(feature, name)] = by.Cross(feature.dimension(coarse=True), answer)
        if self.fields.score and self.binning.score and self.settings.score:
            score = by.Numbers(self.fields.score, self.binning.score.edges, summed=True)
            named["score"] = by.Cross(score, self.agreement)
            if (scored := self.settings.score.positive) is not None:
                named["score_class"] = by.Cross(
                    score, by.Categories(self.agreement.pairs[0].actual, (scored,))
                )
        return Layout(named)

    @staticmethod
    def answers_key(feature: Watched, compared: str) -> str:
        return f"answers:{compared!r}:{feature.name}"

    def classes(self, name: str) -> tuple[str, ...]:
        """The classes of a compared column's confusion matrix; the positive one, if any, is first."""
        is_first = name == next(iter(self.fields.compared))
        if is_first and self.positive is not None:
            return (self.positive,)
        classes = self.binning.classes.get(name, ())
        return ("1",) if classes and set(classes) <= {"0", "1"} else classes

    def _answer(self, name: str, pair: by.Pair) -> Dimension:
        bins = self.binning.targets.get(name, CategoricalBins((), None))
        if isinstance(bins, CategoricalBins):
            return by.Categories(pair.actual, bins.values[:_MOST_CONCEPT_CLASSES])
        return by.Numbers(pair.actual, bins.coarse)


def _confusion(pair: by.Pair, classes: tuple[str, ...]) -> Dimension:
    return by.Cross(by.Categories(pair.predicted, classes), by.Categories(pair.actual, classes))
