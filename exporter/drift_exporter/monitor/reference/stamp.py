"""A stamp tells whether the rows that a reference was learned from have changed, without fetching them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from drift_exporter.config.data import Labels, Predictions
from drift_exporter.config.settings import MonitorSettings
from drift_exporter.monitor.plan import Need
from drift_exporter.monitor.reference.learning import TRAINING, inspect_training_set
from drift_exporter.sources.requests import NO_ROWS, Fingerprint, Rows, Schema, Source
from drift_exporter.sources.reviews.joins import EARLY

# Labels often land a little late, and each that does so before the cut calls for a join.
_SECONDS_TO_LAND = 3600


@dataclass
class _Part:
    """Some of the reference's rows, as they were at the last look."""

    source: Source
    rows: Rows
    hashes_versions: bool
    fingerprint: Fingerprint = NO_ROWS
    values: Fingerprint = NO_ROWS
    vouched_at: int = 0
    """The values were last read at this time."""
    is_exact: bool = False
    """Its values were hashed by the pass that fetched them."""

    def take(self, now: int) -> None:
        # Labels alone are read only for their times, and in the database.
        fetched = None if self.rows.kind == "labels" else self.source.fetch_ahead(self._at(now))
        self.fingerprint = fetched or self._look(now)
        self.vouched_at = now
        if fetched and fetched.of_values is not None:
            self.values = Fingerprint(fetched.rows, fetched.of_values)
            self.is_exact = True
        else:
            self.values = self._look(now, of_values=True) if self.hashes_versions else self.fingerprint

    def is_due(self, vouched_since: float) -> bool:
        return self.hashes_versions and self.vouched_at < vouched_since

    def is_unchanged(self, now: int, vouched_since: float) -> bool:
        """Where rows have versions, those only say when to hash the values."""
        if not self.hashes_versions:
            return self._look(now) == self.fingerprint
        versions = self.fingerprint
        if not self.is_due(vouched_since):
            versions = self._look(now)
            if versions == self.fingerprint or versions.rows != self.fingerprint.rows:
                return versions == self.fingerprint
        if self._look(now, of_values=True) != self.values:
            return False
        self.fingerprint = versions
        self.vouched_at = now
        return True

    def _at(self, now: int) -> Rows:
        return self.rows if self.rows == TRAINING else replace(self.rows, as_of=now)

    def _look(self, now: int, *, of_values: bool = False) -> Fingerprint:
        return self.source.fingerprints(self._at(now), of_values=of_values).get(0, NO_ROWS)


@dataclass
class _Reviews(_Part):
    """The period's reviews, which are dear to join. Between rechecks, their labels say when to do so."""

    longest_delay: int = 0
    cut: int = 0
    """Older labels are hashed, and newer ones are looked up."""
    older_labels: Fingerprint = NO_ROWS

    def take(self, now: int) -> None:
        self.cut = now - _SECONDS_TO_LAND
        self.older_labels = self._labels(0, self.cut, now)
        super().take(now)

    def is_due(self, vouched_since: float) -> bool:
        return self.vouched_at < vouched_since

    def is_unchanged(self, now: int, vouched_since: float) -> bool:
        cut = max(self.cut, now - _SECONDS_TO_LAND)
        # Labels are hashed before any join, so that no change can fall between the two.
        older = self._labels(0, self.cut, now)
        with_newer = older.plus(self._labels(self.cut, cut, now))
        if self.is_due(vouched_since) or older != self.older_labels or self._has_new_reviews(now):
            if not super().is_unchanged(now, vouched_since):
                return False
            if not self.hashes_versions:
                self.vouched_at = now
        self.cut = cut
        self.older_labels = with_newer
        return True

    def _has_new_reviews(self, now: int) -> bool:
        return self.source.count_reviews_about(Rows("reviews", self.cut, now, now), self.rows) > 0

    def _labels(self, start: int, end: int, now: int) -> Fingerprint:
        """Hash those of the range's labels that are near enough in time to be about the period."""
        start = max(start, self.rows.start - EARLY)
        end = min(end, self.rows.end + self.longest_delay)
        if start >= end:
            return NO_ROWS
        return self.source.fingerprints(Rows("labels", start, end, now)).get(0, NO_ROWS)


class Stamp:
    """Taking one has the source hold the reference's rows, so that learning fetches them no more."""

    def __init__(
        self, source: Source, settings: MonitorSettings, needs: Sequence[Need], schema: Schema, now: int
    ) -> None:
        self._source = source
        self._settings = settings
        self._needs = needs
        self._training_schema = self._inspect_training_set()
        self._parts = list(self._find_parts(schema))
        for part in self._parts:
            part.take(now)

    @property
    def is_conclusive(self) -> bool:
        """Whether learning again would surely give the same reference, for as long as this holds."""
        learned_from = [part for part in self._parts if part.rows.kind != "labels"]
        # For want of reviews of its own, a reference takes its classes from recent ones.
        has_reviews = all(part.fingerprint.rows for part in learned_from if part.rows.kind == "reviewed")
        return has_reviews and all(part.is_exact for part in learned_from)

    def is_due(self, vouched_since: float) -> bool:
        """Return whether some values have gone unread for too long."""
        return any(part.is_due(vouched_since) for part in self._parts)

    def holds(self, now: int, vouched_since: float) -> bool:
        if self._inspect_training_set() != self._training_schema:
            return False
        return all(part.is_unchanged(now, vouched_since) for part in self._parts)

    def _inspect_training_set(self) -> Schema | None:
        return inspect_training_set(self._source, self._needs) if self._settings.reference.places else None

    def _find_parts(self, schema: Schema) -> Iterator[_Part]:
        settings = self._settings
        if self._training_schema and not settings.reference.file:
            yield _Part(self._source, TRAINING, self._training_schema.hashes_versions)
        if not settings.reference.period:
            return
        period = Rows("predictions", *settings.reference.period)
        yield _Part(self._source, period, schema.hashes_versions)
        for season in settings.seasons.values():
            if season.reference:
                own = replace(period, start=season.reference.start, end=season.reference.end)
                yield _Part(self._source, own, schema.hashes_versions)
        for stream, labels in settings.feedback.items():
            source = self._source.of_feedback(stream.source_name)
            yield _Part(source, replace(period, kind="labels"), schema.hashes_versions)
            reviewed = replace(period, kind="reviewed")
            if _labels_tell_of_changes(settings.predictions, labels):
                yield _Reviews(source, reviewed, schema.hashes_versions, longest_delay=labels.longest_delay)
            else:
                yield _Part(source, reviewed, schema.hashes_versions)


def _labels_tell_of_changes(predictions: Predictions, labels: Labels) -> bool:
    """Where ids recur, other periods' predictions bear on reviews too. A file's changes show at once."""
    is_inline = (labels.table, labels.query) == (predictions.table, predictions.query)
    return labels.horizon is None and not (is_inline or predictions.file or labels.file)
